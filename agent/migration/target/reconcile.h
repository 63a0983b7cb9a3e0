#pragma once

/* The target host's steps of a Migration. */

#include "agent/migration/protocol/migration.h"
#include "agent/migration/target/check.h"

/* The first two commit. `cause` may be NULL. */
gboolean migration_begin_incoming(Agent *agent, const char *id, const IncomingCheck *check,
                                  GError **error);
gboolean migration_handle_event(Agent *agent, json_t *migration, MigrationEvent event,
                                const char *cause, GError **error);
void migration_advance_target(ReconcileContext *ctx);
