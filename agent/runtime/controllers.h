/* What the higher layers give to the runtime at start. */
#pragma once

#include "agent/runtime/reconcile.h"

struct Controllers {
    const Reconciler *(*reconciler_of)(const Object *object);
    /* Called instead of the reconciler while `holder` has locked the object. See lock.h. */
    void (*report_locked)(ReconcileContext *ctx, const Migration *holder);
    /* Adds the status fields that a higher layer owns. Indexed by kind; entries may be NULL. */
    void (*add_status[KIND_COUNT])(ReconcileContext *ctx);
    /* The runtime passes these to the reconcilers, and never reads them. */
    HostState *host;
    Peering *peering;
};
