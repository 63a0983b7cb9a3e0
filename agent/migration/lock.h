/* A migration locks the objects that it moves. This module reports the lock in their status, and
 * rejects API writes to them. */
#pragma once

#include "agent/runtime/reconcile.h"

/* Writes the status of a locked object, in place of its reconciler. */
void migration_report_locked(ReconcileContext *ctx, const Migration *migration);

/* Both fail with ERROR_CONFLICT for a locked object. A deletion is allowed, though, if the
 * migration has failed, or if the deletion can still cancel it. */
gboolean migration_allows_edit(const Runtime *runtime, AnyObject object, GError **error);
gboolean migration_allows_deletion(const Runtime *runtime, AnyObject object, GError **error);
