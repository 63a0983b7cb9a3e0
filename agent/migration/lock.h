#pragma once

/* How a migration's lock shows on the objects that it moves, and which writes it refuses. */

#include "agent/runtime/reconcile.h"

/* Writes the status of a locked object, in place of its reconciler. */
void migration_report_locked(ReconcileContext *ctx, const json_t *migration);

/* Both fail with ERROR_CONFLICT. A deletion cancels the migration while that is still possible. */
gboolean migration_allows_edit(const Agent *agent, const json_t *object, GError **error);
gboolean migration_allows_deletion(const Agent *agent, const json_t *object, GError **error);
