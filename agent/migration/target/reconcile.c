#include "agent/migration/target/reconcile.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/target/incoming.h"

enum {
    /* Keeps retries at most 4 s apart, because a guest may be waiting to run. */
    MAX_FAILURES = 2,
};

typedef struct {
    const char *uri;
    Migration *migration;
    TextList *shared_files;
    IncomingMigration *incoming; /* NULL after a restart of the agent. */
} TargetJobData;

static gboolean start_guest(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    TargetJobData *job_data = data;
    if (job_data->incoming) {
        incoming_resume(job_data->incoming);
        incoming_close(job_data->incoming);
    }
    if (!job_data->migration->spec.live)
        return TRUE;
    g_autoptr(virConnect) connection = connection_open(job_data->uri, error);
    return connection && migration_dst_ensure_running(
                             connection, job_data->migration->spec.virtual_machine_uid, error);
}

static gboolean discard_guest(gpointer data, GCancellable *cancellable G_GNUC_UNUSED,
                              GError **error)
{
    TargetJobData *job_data = data;
    if (job_data->incoming) {
        /* A request that waits for the rest of the guest holds the mutex until QEMU exits. */
        migration_destroy_domain(job_data->uri, job_data->migration, job_data->shared_files, NULL);
        incoming_close(job_data->incoming);
    }
    return migration_destroy_domain(job_data->uri, job_data->migration, job_data->shared_files,
                                    error);
}

static void job_data_free(gpointer data)
{
    TargetJobData *job_data = data;
    object_unref(job_data->migration);
    typed_free(job_data->shared_files);
    g_clear_pointer(&job_data->incoming, incoming_unref);
    g_free(job_data);
}

static void start_state_job(ReconcileContext *ctx, IncomingMigration *incoming)
{
    static const JobType start_job = { POOL_MIGRATION, start_guest, job_data_free };
    static const JobType discard_job = { POOL_MIGRATION, discard_guest, job_data_free };
    TargetJobData *job_data = g_new(TargetJobData, 1);
    *job_data =
        (TargetJobData){ ctx->runtime->config->libvirt_uri, as_migration(object_ref(ctx->stored)),
                         migration_list_shared_files(ctx),
                         incoming ? g_atomic_rc_box_acquire(incoming) : NULL };
    task_start_job(ctx->task,
                   migration_state(ctx->migration) == MIGRATION_STATE_STARTING ? &start_job
                                                                               : &discard_job,
                   job_data);
}

static char *find_abort_reason(ReconcileContext *ctx, const IncomingMigration *incoming)
{
    unsigned timeout_s = ctx->runtime->config->migration.peer_timeout_s;
    if (!incoming)
        return g_strdup("its agent was interrupted");
    if (g_get_monotonic_time() - incoming->last_request_us > timeout_s * G_TIME_SPAN_SECOND)
        return g_strdup_printf("the source was silent for %u s", timeout_s);
    task_requeue_after(ctx->task, 1);
    return migration_find_blocker(ctx);
}

void migration_advance_incoming(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    GHashTable *incoming_migrations = ctx->peering->incoming_migrations;
    IncomingMigration *incoming =
        g_hash_table_lookup(incoming_migrations, object_name(ctx->object));
    if (task->finished && task->finished->error) {
        backoff_fail_capped(&task->backoff, task->finished->error->message, MAX_FAILURES);
    } else if (task->finished) {
        migration_advance(ctx, ON_DONE);
    }

    g_autofree char *abort_reason = migration_state(ctx->migration) == MIGRATION_STATE_RECEIVING
                                        ? find_abort_reason(ctx, incoming)
                                        : NULL;
    if (abort_reason) {
        migration_fail(ctx->migration, REASON_MIGRATION_FAILED, abort_reason, NULL);
        migration_advance(ctx, ON_GIVE_UP);
    }
    const Peer *peer = migration_peer(ctx->runtime, ctx->migration);
    if (peers_is_fenced(peer) && migration_state(ctx->migration) == MIGRATION_STATE_ARRIVED)
        peers_record_taken(ctx->runtime, peer, object_name(ctx->object));
    if (peers_is_fenced(peer))
        migration_advance(ctx, ON_FENCED);
    if (migration_state(ctx->migration) == MIGRATION_STATE_CLEARING &&
        !migration_has_objects(ctx)) {
        migration_delete_dependencies(ctx);
        migration_advance(ctx, ON_DONE);
    }

    MigrationState state = migration_state(ctx->migration);
    if (!migration_state_locks_objects(state))
        g_hash_table_remove(incoming_migrations, object_name(ctx->object));
    else if (state != MIGRATION_STATE_RECEIVING && task_may_start_job(task))
        start_state_job(ctx, incoming);
}

gboolean migration_begin_incoming(Runtime *runtime, const char *id, const IncomingCheck *check,
                                  GError **error)
{
    g_autoptr(Migration) migration =
        migration_new(runtime, id, ON_OFFER, check->peer, check->objects, &check->offer, error);
    if (!migration)
        return FALSE;
    migration_record_uids(&migration->status.companions, check->dependencies);
    migration->status.has_companions = TRUE;
    for (guint i = 0; i < check->dependencies->len; i++)
        store_put(runtime->store, (Object *)check->dependencies->pdata[i]);
    for (guint i = 0; i < check->objects->len; i++)
        store_put(runtime->store, (Object *)check->objects->pdata[i]);
    store_put(runtime->store, migration);
    return store_commit(runtime->store, error);
}

gboolean migration_handle_event(Runtime *runtime, const Migration *migration, MigrationEvent event,
                                const char *cause, GError **error)
{
    g_autoptr(Migration) updated = as_migration(object_copy(migration));
    g_autofree char *key = object_key(migration);
    ReconcileContext ctx =
        reconcile_context(runtime, NULL, as_object(migration), (Object *)updated);
    /* A deletion that was accepted as a cancellation must not remove the VM's only copy. */
    g_autofree char *abort_reason = event == ON_COMMIT ? migration_find_blocker(&ctx) : NULL;
    migration_advance(&ctx, abort_reason ? ON_GIVE_UP : event);
    if (object_equal(updated, migration))
        return store_commit(runtime->store, error);
    if (cause || abort_reason)
        migration_fail(updated, REASON_MIGRATION_FAILED, cause ? cause : abort_reason, NULL);
    store_put(runtime->store, updated);
    work_queue_add(runtime->queue, key);
    return store_commit(runtime->store, error);
}
