#pragma once

#include "agent/migration/protocol/fsm.h"
#include "agent/migration/source/offer.h"
#include "vm/migration/src.h"

/* What the source keeps in memory of one try, from the offer to the commit. It is counted, and is
 * for one worker at a time, but for `figures` and `is_keeping`. */
typedef struct {
    Offer *offer; /* It has one peer. */
    char *id;
    gboolean forced;
    Caller *caller;
    Departure *departure;
    Figures figures;
    gint64 sent_us, answered_us;
    gboolean may_be_reserved;
    gboolean has_begun, has_committed;
    gboolean is_keeping;
    gint64 kept_us;
} Transfer;

/* Takes over `offer`. */
Transfer *transfer_new(Offer *offer, const char *id, gboolean forced);
void transfer_unref(gpointer transfer);

/* Succeeds when the target has everything, and a live guest stands still. If the target refuses,
 * the offer has its obstacles. */
gboolean transfer_send(Transfer *transfer, GCancellable *cancellable, GError **error);

/* `verb` is commit, abort, forget or keep. With no answer it gives ON_OPEN, and an error. */
CustodyEvent transfer_tell(Caller *caller, const char *id, const char *verb, const json_t *body,
                           GCancellable *cancellable, GError **error);
CustodyEvent transfer_commit(Transfer *transfer, GCancellable *cancellable, GError **error);

/* Lets go of the domain. With `is_taken`, it returns the guest's downtime in milliseconds, or -1.
 */
gint64 transfer_end(Transfer *transfer, gboolean is_taken);
