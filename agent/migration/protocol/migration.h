/* Operations on a Migration object that the source and the target share. */
#pragma once

#include "agent/migration/protocol/fsm.h"
#include "agent/runtime/lock.h"
#include "agent/runtime/reconcile.h"

/* Link targets held by the migrations that count against max_outgoing and max_incoming. */
#define OUTGOING_SLOTS_TARGET "migrations/outgoing"
#define INCOMING_SLOTS_TARGET "migrations/incoming"

/* migration.c. migration_state never returns UNSET: without a Migration or a step, it is Settled.
 */
MigrationState migration_state(const Migration *migration);
gboolean migration_is_outgoing(const Migration *migration);
const Peer *migration_peer(const Runtime *runtime, const Migration *migration);

/* Creates a Migration without storing it. */
Migration *migration_new(const Runtime *runtime, const char *id, MigrationEvent first_event,
                         const Peer *peer, const GPtrArray *objects, const PeerOffer *offer,
                         GError **error);

/* Applies the event, and makes the writes that must be committed along with the new state. */
void migration_advance(ReconcileContext *ctx, MigrationEvent event);

/* Records a failure, unless one is recorded already. `blockers` may be NULL. */
void migration_fail(Migration *migration, Reason reason, const char *message,
                    const MigrationBlockerList *blockers);

/* Returns the reason to abort a migration that can still be aborted, or NULL. */
char *migration_find_blocker(const ReconcileContext *ctx);

/* objects.c */
/* Adds the UID of each object to `uids`, by the object's key. */
void migration_record_uids(TextMap *uids, const GPtrArray *objects);
void migration_enqueue_objects(const ReconcileContext *ctx);
void migration_delete_objects(const ReconcileContext *ctx);
gboolean migration_has_objects(const ReconcileContext *ctx);
void migration_delete_dependencies(const ReconcileContext *ctx);
TextList *migration_list_shared_files(const ReconcileContext *ctx);
/* Replaces the VM's status.migrationState. */
void migration_describe(const Runtime *runtime, const Migration *migration, Vm *vm);
void migration_record_result(const ReconcileContext *ctx, MigrationOutcome result);
void migration_record_downtime(Runtime *runtime, const Migration *migration, gint64 downtime_ms);

/* domain.c, on a worker. Gives shared disks back to QEMU's user after the domain has stopped, in
 * case libvirt gave them to root; see ownership_is_managed_by_libvirt. */
void migration_restore_shared_owner(const char *uri, const Migration *migration,
                                    const TextList *shared_files);
/* Powers the domain off, and then calls migration_restore_shared_owner. */
gboolean migration_destroy_domain(const char *uri, const Migration *migration,
                                  const TextList *shared_files, GError **error);
