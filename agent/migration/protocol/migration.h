/* Operations on a Migration object that the source and the target share. Its status stores:
 *   step         the MigrationState; see fsm.h
 *   parts        the UIDs of the VM's objects on this host, by key
 *   sharedDisks  the UIDs of the disks whose files both hosts see
 *   companions   like parts, for the dependencies that the target created and others may use
 *   operation    the key of the operation that requested the migration
 *   failure      {state, message, obstacles}, once it is certain that the VM will not move
 *   ended        the result can be reported, though the peer may not know it yet */
#pragma once

#include "agent/migration/protocol/fsm.h"
#include "agent/runtime/lock.h"
#include "agent/runtime/reconcile.h"

/* Link targets held by the migrations that count against max_outgoing and max_incoming. */
#define OUTGOING_SLOTS_TARGET "migrations/outgoing"
#define INCOMING_SLOTS_TARGET "migrations/incoming"

#define OWNER_UNKNOWN "OwnerUnknown"

/* migration.c. migration_state accepts NULL, and then returns MIGRATION_SETTLED. */
MigrationState migration_state(const json_t *migration);
MigrationState migration_current_state(const ReconcileContext *ctx);
gboolean migration_is_outgoing(const json_t *migration);
json_t *migration_peer(const Agent *agent, const json_t *migration);

/* Creates a Migration without storing it. `objects` is an array, and `offer` an Offer's message. */
json_t *migration_new(const Agent *agent, const char *id, MigrationEvent first_event,
                      const json_t *peer, const json_t *objects, const json_t *offer,
                      GError **error);

/* Applies the event, and makes the writes that must be committed along with the new state. */
void migration_advance(ReconcileContext *ctx, MigrationEvent event);

/* Records a failure, unless one is recorded already. `blockers` may be NULL. */
void migration_fail(json_t *status, const char *state, const char *message, const json_t *blockers);

/* Returns the reason to abort a migration that can still be aborted, or NULL. */
char *migration_find_blocker(const ReconcileContext *ctx);

/* objects.c */
void migration_enqueue_objects(const ReconcileContext *ctx);
void migration_delete_objects(const ReconcileContext *ctx);
gboolean migration_has_objects(const ReconcileContext *ctx);
void migration_delete_dependencies(const ReconcileContext *ctx);
json_t *migration_list_shared_files(const ReconcileContext *ctx);
/* Returns the value for a VM's status.migrationState. */
json_t *migration_describe(const Agent *agent, const json_t *migration);
void migration_record_result(const ReconcileContext *ctx, const char *result);
void migration_record_downtime(Agent *agent, const json_t *migration, json_t *milliseconds);

/* domain.c, on a worker. Gives shared disks back to QEMU's user after the domain has stopped, in
 * case libvirt gave them to root; see ownership_is_managed_by_libvirt. */
void migration_restore_shared_owner(const char *uri, const json_t *migration,
                                    const json_t *shared_files);
/* Powers the domain off, and then calls migration_restore_shared_owner. */
gboolean migration_destroy_domain(const char *uri, const json_t *migration,
                                  const json_t *shared_files, GError **error);
