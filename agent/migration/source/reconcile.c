#include "agent/migration/source/reconcile.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/source/outgoing.h"
#include "base/error.h"
#include "model/migration_blockers.h"

enum {
    /* Keeps retries at most 4 s apart, because the guest is paused meanwhile. */
    MAX_URGENT_FAILURES = 2,
    KEEPALIVES_PER_TIMEOUT = 6,
    RESPONSE_POLL_MS = 20,
};

typedef struct {
    MigrationState state;
    const Config *config;
    Migration *migration;
    TextList *shared_files;
    OutgoingMigration *outgoing; /* NULL after a restart of the agent. */
    PeerClient *client;          /* NULL unless the job needs its own client for the peer. */
    MigrationEvent event;
    gint64 downtime_ms;
} SourceJobData;

static gboolean resume_guest(const SourceJobData *job_data, GError **error)
{
    if (job_data->outgoing)
        outgoing_end(job_data->outgoing, FALSE);
    offer_remove_probes(job_data->shared_files, object_name(job_data->migration));
    if (!job_data->migration->spec.live)
        return TRUE;
    g_autoptr(virConnect) connection = connection_open(job_data->config->libvirt_uri, error);
    return connection &&
           migration_src_cancel(connection, job_data->migration->spec.virtual_machine_uid, error);
}

static gboolean stop_qemu(SourceJobData *job_data, GError **error)
{
    if (job_data->outgoing)
        job_data->downtime_ms =
            outgoing_end(job_data->outgoing, job_data->state == MIGRATION_STATE_LEAVING);
    if (job_data->downtime_ms < 0)
        return migration_destroy_domain(job_data->config->libvirt_uri, job_data->migration,
                                        job_data->shared_files, error);
    migration_restore_shared_owner(job_data->config->libvirt_uri, job_data->migration,
                                   job_data->shared_files);
    return TRUE;
}

/* Repeats the request until the target responds Gone, so that an operation ends only when the
 * target has settled too. */
static MigrationEvent send_until_gone(const SourceJobData *job_data, const char *verb,
                                      GCancellable *cancellable, GError **error)
{
    const MigrationFigures *figures = &job_data->migration->status.figures;
    PeerMessage body = { .downtime_milliseconds = figures->downtime_milliseconds,
                         .has_downtime_milliseconds = figures->has_downtime_milliseconds };
    gint64 until_us =
        g_get_monotonic_time() + job_data->config->migration.peer_timeout_s * G_TIME_SPAN_SECOND;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        MigrationEvent response = outgoing_send_verb(
            job_data->client, object_name(job_data->migration), verb, &body, cancellable, &cause);
        if (response == ON_GONE)
            return response;
        if (response == ON_UNDECIDED || g_get_monotonic_time() > until_us) {
            fail(error, ERROR_FAILED, "%s", cause ? cause->message : "it has not settled yet");
            return response;
        }
        g_usleep(RESPONSE_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
}

static gboolean run_state(gpointer data, GCancellable *cancellable, GError **error)
{
    SourceJobData *job_data = data;
    switch (job_data->state) {
    case MIGRATION_STATE_SENDING:
        job_data->event =
            outgoing_send(job_data->outgoing, cancellable, error) ? ON_COPIED : ON_GIVE_UP;
        break;
    case MIGRATION_STATE_HANDING_OVER:
        job_data->event =
            job_data->client
                ? outgoing_send_verb(job_data->client, object_name(job_data->migration), "abort",
                                     NULL, cancellable, error)
                : outgoing_commit(job_data->outgoing, cancellable, error);
        break;
    case MIGRATION_STATE_CLOSING:
        job_data->event = send_until_gone(job_data, "forget", cancellable, error);
        break;
    case MIGRATION_STATE_RECALLING:
        send_until_gone(job_data, "abort", cancellable, NULL);
        job_data->event = ON_DONE;
        break;
    default:
        if (job_data->state == MIGRATION_STATE_RESUMING ? resume_guest(job_data, error)
                                                        : stop_qemu(job_data, error))
            job_data->event = ON_DONE;
    }
    return !*error;
}

static gboolean send_keepalive(gpointer data, GCancellable *cancellable, GError **error)
{
    SourceJobData *job_data = data;
    outgoing_send_verb(job_data->client, object_name(job_data->migration), "keep", NULL,
                       cancellable, error);
    return !*error;
}

static void job_data_free(gpointer data)
{
    SourceJobData *job_data = data;
    object_unref(job_data->migration);
    typed_free(job_data->shared_files);
    g_clear_pointer(&job_data->outgoing, outgoing_unref);
    g_clear_pointer(&job_data->client, peer_client_free);
    g_free(job_data);
}

static const JobType state_job = { POOL_MIGRATION, run_state, job_data_free };
static const JobType keepalive_job = { POOL_MIGRATION, send_keepalive, job_data_free };

static SourceJobData *job_data_new(const ReconcileContext *ctx, gboolean needs_client)
{
    const Runtime *runtime = ctx->runtime;
    SourceJobData *job_data = g_new(SourceJobData, 1);
    *job_data = (SourceJobData){
        .state = migration_state(ctx->migration),
        .config = runtime->config,
        .migration = as_migration(object_copy(ctx->migration)),
        .shared_files = migration_list_shared_files(ctx),
        .outgoing = ctx->task->cache ? g_atomic_rc_box_acquire(ctx->task->cache) : NULL,
        .client = needs_client ? peer_client_new(ctx->peering->identity,
                                                 migration_peer(runtime, ctx->migration),
                                                 runtime->config->migration.peer_timeout_s)
                               : NULL,
        .event = ON_UNDECIDED,
        .downtime_ms = -1,
    };
    return job_data;
}

static void on_keepalive_finished(Job *job, gpointer owner G_GNUC_UNUSED)
{
    ((SourceJobData *)job->data)->outgoing->is_sending_keepalive = FALSE;
    job_free(job);
}

/* The keepalive is a separate job, because the task's own job may be waiting for QEMU. */
static void start_keepalive_if_due(const ReconcileContext *ctx, OutgoingMigration *outgoing)
{
    gint64 now_us = g_get_monotonic_time();
    gint64 interval_us = ctx->runtime->config->migration.peer_timeout_s * G_TIME_SPAN_SECOND /
                         KEEPALIVES_PER_TIMEOUT;
    if (outgoing->is_sending_keepalive || now_us - outgoing->last_keepalive_us < interval_us)
        return;
    outgoing->is_sending_keepalive = TRUE;
    outgoing->last_keepalive_us = now_us;
    workers_submit(ctx->runtime->workers,
                   job_new(&keepalive_job, job_data_new(ctx, TRUE), on_keepalive_finished, NULL));
}

static void record_stats(const ReconcileContext *ctx, const MigrationStats *stats)
{
    MigrationFigures figures = {
        .remaining_bytes = stats->remaining_bytes,
        .total_bytes = stats->total_bytes,
        .bytes_per_second = stats->bytes_per_s,
        .dirty_bytes_per_second = stats->dirty_bytes_per_s,
        .throttle_percent = stats->throttle_percent,
        .disk_write_limit_bytes_per_second = stats->write_limit_bytes_per_s,
    };
    typed_set(&ctx->migration->status.figures, &figures);
    ctx->migration->status.has_figures = TRUE;
}

/* Records a cancellation, if there is one. Returns TRUE if the migration has any failure. */
static gboolean check_must_abort(ReconcileContext *ctx)
{
    const Object *operation = store_get(ctx->runtime->store, ctx->migration->status.operation);
    g_autofree char *reason = !operation || object_is_deleting(operation)
                                  ? g_strdup("it was cancelled")
                                  : migration_find_blocker(ctx);
    if (reason)
        migration_fail(ctx->migration, REASON_CANCELLED, reason, NULL);
    return typed_is_set(&ctx->migration->status.failure);
}

static void handle_send_result(ReconcileContext *ctx, SourceJobData *job_data, const GError *error)
{
    const MigrationBlockerList *blockers = &job_data->outgoing->offer->blockers;
    g_autofree char *message = blockers_format(blockers);
    record_stats(ctx, &job_data->outgoing->stats);
    if (blockers->len)
        migration_fail(ctx->migration, REASON_MIGRATION_REFUSED, message, blockers);
    else if (error)
        migration_fail(ctx->migration,
                       error_is(error, ERROR_EXPIRED) ? REASON_NOT_CONVERGING
                                                      : REASON_MIGRATION_FAILED,
                       error->message, NULL);
    if (check_must_abort(ctx))
        job_data->event = ON_GIVE_UP;
}

static void handle_job_result(ReconcileContext *ctx, const Job *finished)
{
    SourceJobData *job_data = finished->data;
    const char *cause = finished->error ? finished->error->message : NULL;
    Backoff *backoff = &ctx->task->backoff;
    if (job_data->state == MIGRATION_STATE_SENDING)
        handle_send_result(ctx, job_data, finished->error);
    if (job_data->state == MIGRATION_STATE_HANDING_OVER &&
        (job_data->event == ON_REFUSED || job_data->event == ON_GONE))
        migration_fail(ctx->migration, REASON_MIGRATION_FAILED,
                       cause ? cause : "the switchover broke off before the target had the VM",
                       NULL);
    if (job_data->downtime_ms >= 0) {
        record_stats(ctx, &job_data->outgoing->stats);
        optional_set(&ctx->migration->status.figures, downtime_milliseconds, job_data->downtime_ms);
    }
    if (job_data->state == MIGRATION_STATE_CLOSING)
        ctx->migration->status.ended = TRUE;

    migration_advance(ctx, job_data->event);
    if (migration_state(ctx->migration) != job_data->state)
        return;
    backoff_fail_capped(backoff, cause ? cause : "the target has not decided yet",
                        job_data->state == MIGRATION_STATE_CLOSING ? G_MAXUINT
                                                                   : MAX_URGENT_FAILURES);
}

/* Makes the transitions that need no worker. */
static void advance_without_job(ReconcileContext *ctx, const OutgoingMigration *outgoing)
{
    if (migration_state(ctx->migration) == MIGRATION_STATE_SENDING &&
        (check_must_abort(ctx) || !outgoing || outgoing->has_begun)) {
        migration_fail(ctx->migration, REASON_MIGRATION_FAILED, "the agent was interrupted", NULL);
        migration_advance(ctx, ON_GIVE_UP);
    }
    if (migration_state(ctx->migration) == MIGRATION_STATE_REMOVING && !migration_has_objects(ctx))
        migration_advance(ctx, ON_DONE);
    if (migration_state(ctx->migration) == MIGRATION_STATE_RECALLING &&
        (!ctx->peering->identity || (outgoing && !outgoing->may_be_reserved)))
        migration_advance(ctx, ON_DONE);
    if (!peers_is_fenced(migration_peer(ctx->runtime, ctx->migration)))
        return;
    if (migration_state(ctx->migration) == MIGRATION_STATE_HANDING_OVER)
        migration_fail(ctx->migration, REASON_MIGRATION_FAILED,
                       "the target was fenced during the switchover", NULL);
    migration_advance(ctx, ON_FENCED);
}

static void start_state_job(ReconcileContext *ctx, OutgoingMigration *outgoing)
{
    MigrationState state = migration_state(ctx->migration);
    gboolean commits =
        state == MIGRATION_STATE_HANDING_OVER && outgoing && !outgoing->has_committed;
    gboolean needs_client = (state == MIGRATION_STATE_HANDING_OVER && !commits) ||
                            state == MIGRATION_STATE_CLOSING || state == MIGRATION_STATE_RECALLING;
    if (needs_client && !ctx->peering->identity) {
        backoff_fail_at_least(&ctx->task->backoff, ctx->peering->off_reason, BACKOFF_MAX_S);
        return;
    }
    if (outgoing) {
        outgoing->has_begun = TRUE;
        outgoing->has_committed |= commits;
    }
    task_start_job(ctx->task, &state_job, job_data_new(ctx, needs_client));
}

void migration_advance_outgoing(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    OutgoingMigration *outgoing = task->cache;
    if (task->finished)
        handle_job_result(ctx, task->finished);
    if (!task->job)
        advance_without_job(ctx, outgoing);

    MigrationState state = migration_state(ctx->migration);
    if (task->job && (state == MIGRATION_STATE_SENDING
                          ? check_must_abort(ctx)
                          : peers_is_fenced(migration_peer(ctx->runtime, ctx->migration)) &&
                                migration_fsm_next(state, ON_FENCED) != state))
        g_cancellable_cancel(task->job->cancellable);
    if (state != MIGRATION_STATE_SETTLED && state != MIGRATION_STATE_REMOVING &&
        task_may_start_job(task))
        start_state_job(ctx, outgoing);
    if (state == MIGRATION_STATE_SENDING && outgoing) {
        record_stats(ctx, &outgoing->stats);
        start_keepalive_if_due(ctx, outgoing);
        task_requeue_after(task, 1);
    }
}

const Migration *migration_begin_outgoing(Runtime *runtime, Offer *offer, const char *operation_key,
                                          gboolean forced, GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    optional_set(&offer->message, forced, forced);
    g_autoptr(Migration) migration = migration_new(runtime, id, ON_BEGIN, offer->peers->pdata[0],
                                                   offer->objects, &offer->message, error);
    if (!migration) {
        offer_free(offer);
        return NULL;
    }
    text_set(&migration->status.operation, operation_key);
    store_put(runtime->store, migration);

    g_autofree char *key = object_key(migration);
    Task *task = work_queue_add(runtime->queue, key);
    task->cache = outgoing_new(offer, id, forced);
    task->free_cache = outgoing_unref;
    return as_migration(store_get(runtime->store, key));
}
