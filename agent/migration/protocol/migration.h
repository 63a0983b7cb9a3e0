#pragma once

/* What the files of the Migration reconciler share. The durable record is the status:
 *   step         see fsm.h
 *   parts        the UIDs of the machine's objects on this side, by key
 *   sharedDisks  the UIDs of those whose files both hosts see
 *   companions   like parts, for what the target has made that others may come to use
 *   operation    the key of the operation that asked for it
 *   failure      {state, message, obstacles}, once it is certain not to move
 *   ended        the outcome can be told, though the peer may have yet to hear of it */

#include "agent/migration/protocol/fsm.h"
#include "agent/runtime/lock.h"
#include "agent/runtime/reconcile.h"

/* Held by the migrations that count against max_outgoing and max_incoming. */
#define OUTGOING_SLOTS_TARGET "migrations/outgoing"
#define INCOMING_SLOTS_TARGET "migrations/incoming"

#define OWNER_UNKNOWN "OwnerUnknown"

/* migration.c. `migration` may be NULL for the first. */
MigrationState migration_state(const json_t *migration);
MigrationState migration_current_state(const ReconcileContext *ctx);
gboolean migration_is_outgoing(const json_t *migration);
json_t *migration_peer(const Agent *agent, const json_t *migration);

/* Not stored yet. `parts` is a list of objects, and `offer` an offer's message. */
json_t *migration_new(const Agent *agent, const char *id, MigrationEvent first, const json_t *peer,
                      const json_t *parts, const json_t *offer, GError **error);

/* Takes the step that the event leads to, with what has to be stored along with it. */
void migration_advance(ReconcileContext *ctx, MigrationEvent event);

/* The first failure stays. `blockers` may be NULL. */
void migration_fail(json_t *status, const char *state, const char *message, const json_t *blockers);

/* Why a migration that can still be given up has to be, or NULL. */
char *migration_find_blocker(const ReconcileContext *ctx);

/* objects.c */
void migration_enqueue_objects(const ReconcileContext *ctx);
void migration_delete_objects(const ReconcileContext *ctx);
gboolean migration_has_objects(const ReconcileContext *ctx);
void migration_delete_dependencies(const ReconcileContext *ctx);
json_t *migration_list_shared_files(const ReconcileContext *ctx);
/* As a machine's migrationState. */
json_t *migration_describe(const Agent *agent, const json_t *migration);
void migration_record_result(const ReconcileContext *ctx, const char *result);
void migration_record_downtime(Agent *agent, const json_t *migration, json_t *milliseconds);

/* domain.c, for a worker. The first follows any end of the domain, and matters only where
 * ownership_is_libvirts. The second powers the domain off, and includes the first. */
void migration_restore_shared_owner(const char *uri, const json_t *migration,
                                    const json_t *shared_files);
gboolean migration_destroy_domain(const char *uri, const json_t *migration,
                                  const json_t *shared_files, GError **error);
