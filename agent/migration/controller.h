/* The reconciler of Migration objects, and the status fields that migration adds to other kinds. */
#pragma once

#include "agent/runtime/reconcile.h"

extern const Reconciler migration_reconciler;

/* Sets the migration conditions of a VM that is not locked. */
void migration_report_machine(ReconcileContext *ctx);

/* Sets the Host's `peering`, which is absent while migration is off. */
void migration_report_host(ReconcileContext *ctx);
