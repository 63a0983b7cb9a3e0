/* Reconciles a Migration on the target host; see agent/migration/protocol/fsm.h for the states. */
#pragma once

#include "agent/migration/protocol/migration.h"
#include "agent/migration/target/check.h"

/* Stores a new Migration along with the checked objects, and commits the store. */
gboolean migration_begin_incoming(Runtime *runtime, const char *id, const IncomingCheck *check,
                                  GError **error);
/* Applies an event from the source, and commits the store. `cause` is a failure message or NULL. */
gboolean migration_handle_event(Runtime *runtime, const Migration *migration, MigrationEvent event,
                                const char *cause, GError **error);
void migration_advance_incoming(ReconcileContext *ctx);
