/* The source's steps; see agent/migration/protocol/fsm.h. */
#include "agent/migration/source/reconcile.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/source/outgoing.h"
#include "base/error.h"

enum {
    /* The guest stands still meanwhile, so the tries stay at most 4 s apart. */
    MAX_URGENT_FAILURES = 2,
    KEEPS_PER_TIMEOUT = 6,
    ANSWER_POLL_MS = 20,
};

typedef struct {
    MigrationState step;
    const Config *config;
    json_t *migration;
    json_t *shared_files;
    OutgoingMigration *outgoing; /* NULL after a restart of the agent. */
    PeerClient *client;          /* NULL where there is nothing to tell. */
    MigrationEvent event;
    gint64 downtime_ms;
} Work;

static gboolean resume(const Work *work, GError **error)
{
    if (work->outgoing)
        outgoing_end(work->outgoing, FALSE);
    offer_remove_probes(work->shared_files, object_name(work->migration));
    if (!json_is_true(json_at(work->migration, "spec.live")))
        return TRUE;
    g_autoptr(virConnect) connection = connection_open(work->config->libvirt_uri, error);
    return connection &&
           migration_src_cancel(connection, json_text_at(work->migration, "spec.virtualMachineUID"),
                                error);
}

static gboolean leave(Work *work, GError **error)
{
    if (work->outgoing)
        work->downtime_ms = outgoing_end(work->outgoing, work->step == MIGRATION_LEAVING);
    if (work->downtime_ms < 0)
        return migration_destroy_domain(work->config->libvirt_uri, work->migration,
                                        work->shared_files, error);
    migration_restore_shared_owner(work->config->libvirt_uri, work->migration, work->shared_files);
    return TRUE;
}

/* So that an operation ends only when the target has settled too. */
static MigrationEvent format_until_gone(const Work *work, const char *verb,
                                        GCancellable *cancellable, GError **error)
{
    g_autoptr(json_t) body =
        json_pack("{s:O*}", "downtimeMilliseconds",
                  json_at(work->migration, "status.figures.downtimeMilliseconds"));
    gint64 until_us =
        g_get_monotonic_time() + work->config->migration.peer_timeout_s * G_TIME_SPAN_SECOND;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        MigrationEvent answer = outgoing_send_verb(work->client, object_name(work->migration), verb,
                                                   body, cancellable, &cause);
        if (answer == ON_GONE)
            return answer;
        if (answer == ON_OPEN || g_get_monotonic_time() > until_us) {
            fail(error, ERROR_FAILED, "%s", cause ? cause->message : "it has not settled yet");
            return answer;
        }
        g_usleep(ANSWER_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
}

static gboolean run(gpointer data, GCancellable *cancellable, GError **error)
{
    Work *work = data;
    switch (work->step) {
    case MIGRATION_SENDING:
        work->event = outgoing_send(work->outgoing, cancellable, error) ? ON_COPIED : ON_GIVE_UP;
        break;
    case MIGRATION_HANDING_OVER:
        work->event = work->client ? outgoing_send_verb(work->client, object_name(work->migration),
                                                        "abort", NULL, cancellable, error)
                                   : outgoing_commit(work->outgoing, cancellable, error);
        break;
    case MIGRATION_CLOSING:
        work->event = format_until_gone(work, "forget", cancellable, error);
        break;
    case MIGRATION_RECALLING:
        format_until_gone(work, "abort", cancellable, NULL);
        work->event = ON_DONE;
        break;
    default:
        if (work->step == MIGRATION_RESUMING ? resume(work, error) : leave(work, error))
            work->event = ON_DONE;
    }
    return !*error;
}

static gboolean keep(gpointer data, GCancellable *cancellable, GError **error)
{
    Work *work = data;
    outgoing_send_verb(work->client, object_name(work->migration), "keep", NULL, cancellable,
                       error);
    return !*error;
}

static void work_free(gpointer data)
{
    Work *work = data;
    json_decref(work->migration);
    json_decref(work->shared_files);
    g_clear_pointer(&work->outgoing, outgoing_unref);
    g_clear_pointer(&work->client, peer_client_free);
    g_free(work);
}

static const JobType step_job = { POOL_MIGRATION, run, work_free };
static const JobType keep_job = { POOL_MIGRATION, keep, work_free };

static Work *new_work(const ReconcileContext *ctx, gboolean calls)
{
    const Agent *agent = ctx->agent;
    Work *work = g_new(Work, 1);
    *work = (Work){
        .step = migration_current_state(ctx),
        .config = agent->config,
        .migration = json_copy(ctx->object),
        .shared_files = migration_list_shared_files(ctx),
        .outgoing = ctx->task->cache ? g_atomic_rc_box_acquire(ctx->task->cache) : NULL,
        .client =
            calls ? peer_client_new(agent->peering->identity, migration_peer(agent, ctx->object),
                                    agent->config->migration.peer_timeout_s)
                  : NULL,
        .event = ON_OPEN,
        .downtime_ms = -1,
    };
    json_put(work->migration, "status", json_deep_copy(ctx->status));
    return work;
}

static void end_keep(Job *job, gpointer owner G_GNUC_UNUSED)
{
    ((Work *)job->data)->outgoing->is_keeping = FALSE;
    job_free(job);
}

/* Beside the task's own job, which may be waiting for QEMU. */
static void show_life(const ReconcileContext *ctx, OutgoingMigration *outgoing)
{
    gint64 now_us = g_get_monotonic_time();
    gint64 interval_us =
        ctx->agent->config->migration.peer_timeout_s * G_TIME_SPAN_SECOND / KEEPS_PER_TIMEOUT;
    if (outgoing->is_keeping || now_us - outgoing->kept_us < interval_us)
        return;
    outgoing->is_keeping = TRUE;
    outgoing->kept_us = now_us;
    workers_submit(ctx->agent->workers, job_new(&keep_job, new_work(ctx, TRUE), end_keep, NULL));
}

static void note_figures(const ReconcileContext *ctx, const MigrationStats *stats)
{
    json_put(ctx->status, "figures",
             json_pack("{s:I, s:I, s:I, s:I, s:I}", "remainingBytes",
                       (json_int_t)stats->remaining_bytes, "totalBytes",
                       (json_int_t)stats->total_bytes, "bytesPerSecond",
                       (json_int_t)stats->bytes_per_s, "dirtyBytesPerSecond",
                       (json_int_t)stats->dirty_bytes_per_s, "throttlePercent",
                       (json_int_t)stats->throttle_percent));
}

/* Returns whether the sending has to be given up. */
static gboolean note_objection(ReconcileContext *ctx)
{
    json_t *operation = store_get(ctx->agent->store, json_text_at(ctx->status, "operation"));
    g_autofree char *objection = !operation || object_is_deleting(operation)
                                     ? g_strdup("it was cancelled")
                                     : migration_find_blocker(ctx);
    if (objection)
        migration_fail(ctx->status, "Cancelled", objection, NULL);
    return json_at(ctx->status, "failure") != NULL;
}

static void take_sending(ReconcileContext *ctx, Work *work, const GError *error)
{
    json_t *blockers = work->outgoing->offer->blockers;
    g_autofree char *blocker = blockers_format(blockers);
    note_figures(ctx, &work->outgoing->stats);
    if (json_array_size(blockers))
        migration_fail(ctx->status, "MigrationRefused", blocker, blockers);
    else if (error)
        migration_fail(ctx->status,
                       error_is(error, ERROR_EXPIRED) ? "NotConverging" : "MigrationFailed",
                       error->message, NULL);
    if (note_objection(ctx))
        work->event = ON_GIVE_UP;
}

static void take_result(ReconcileContext *ctx, const Job *finished)
{
    Work *work = finished->data;
    const char *cause = finished->error ? finished->error->message : NULL;
    Backoff *backoff = &ctx->task->backoff;
    if (work->step == MIGRATION_SENDING)
        take_sending(ctx, work, finished->error);
    if (work->step == MIGRATION_HANDING_OVER &&
        (work->event == ON_REFUSED || work->event == ON_GONE))
        migration_fail(ctx->status, "MigrationFailed",
                       cause ? cause : "the handover broke off before the target had the machine",
                       NULL);
    if (work->downtime_ms >= 0) {
        note_figures(ctx, &work->outgoing->stats);
        json_put(ctx->status, "figures.downtimeMilliseconds", json_integer(work->downtime_ms));
    }
    if (work->step == MIGRATION_CLOSING)
        json_put(ctx->status, "ended", json_true());

    migration_advance(ctx, work->event);
    if (migration_current_state(ctx) != work->step)
        return;
    backoff_fail_capped(backoff, cause ? cause : "the target has not decided yet",
                        work->step == MIGRATION_CLOSING ? G_MAXUINT : MAX_URGENT_FAILURES);
}

/* The steps that need no worker. */
static void take_own_steps(ReconcileContext *ctx, const OutgoingMigration *outgoing)
{
    if (migration_current_state(ctx) == MIGRATION_SENDING &&
        (note_objection(ctx) || !outgoing || outgoing->has_begun)) {
        migration_fail(ctx->status, "MigrationFailed", "the agent was interrupted", NULL);
        migration_advance(ctx, ON_GIVE_UP);
    }
    if (migration_current_state(ctx) == MIGRATION_REMOVING && !migration_has_objects(ctx))
        migration_advance(ctx, ON_DONE);
    if (migration_current_state(ctx) == MIGRATION_RECALLING &&
        (!ctx->agent->peering->identity || (outgoing && !outgoing->may_be_reserved)))
        migration_advance(ctx, ON_DONE);
    if (!peers_is_fenced(migration_peer(ctx->agent, ctx->object)))
        return;
    if (migration_current_state(ctx) == MIGRATION_HANDING_OVER)
        migration_fail(ctx->status, "MigrationFailed", "the target was fenced during the handover",
                       NULL);
    migration_advance(ctx, ON_FENCED);
}

static void start_work(ReconcileContext *ctx, OutgoingMigration *outgoing)
{
    MigrationState step = migration_current_state(ctx);
    gboolean commits = step == MIGRATION_HANDING_OVER && outgoing && !outgoing->has_committed;
    gboolean calls = (step == MIGRATION_HANDING_OVER && !commits) || step == MIGRATION_CLOSING ||
                     step == MIGRATION_RECALLING;
    if (calls && !ctx->agent->peering->identity) {
        backoff_fail_at_least(&ctx->task->backoff, ctx->agent->peering->cause, BACKOFF_MAX_S);
        return;
    }
    if (outgoing) {
        outgoing->has_begun = TRUE;
        outgoing->has_committed |= commits;
    }
    task_start_job(ctx->task, &step_job, new_work(ctx, calls));
}

void migration_advance_source(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    OutgoingMigration *outgoing = task->cache;
    if (task->finished)
        take_result(ctx, task->finished);
    if (!task->job)
        take_own_steps(ctx, outgoing);

    MigrationState step = migration_current_state(ctx);
    if (task->job &&
        (step == MIGRATION_SENDING ? note_objection(ctx)
                                   : peers_is_fenced(migration_peer(ctx->agent, ctx->object)) &&
                                         migration_fsm_next(step, ON_FENCED) != step))
        g_cancellable_cancel(task->job->cancellable);
    if (step != MIGRATION_SETTLED && step != MIGRATION_REMOVING && task_may_start_job(task))
        start_work(ctx, outgoing);
    if (step == MIGRATION_SENDING && outgoing) {
        note_figures(ctx, &outgoing->stats);
        show_life(ctx, outgoing);
        task_requeue_after(task, 1);
    }
}

json_t *migration_begin_outgoing(Agent *agent, Offer *offer, const char *operation_key,
                                 gboolean forced, GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    json_put(offer->message, "forced", json_boolean(forced));
    g_autoptr(json_t) migration =
        migration_new(agent, id, ON_BEGIN, json_array_get(offer->peers, 0),
                      json_at(offer->message, "parts"), offer->message, error);
    if (!migration) {
        offer_free(offer);
        return NULL;
    }
    json_put_text(migration, "status.operation", operation_key);
    store_put(agent->store, migration);

    g_autofree char *key = object_key(migration);
    Task *task = work_queue_add(agent->queue, key);
    task->cache = outgoing_new(offer, id, forced);
    task->free_cache = outgoing_unref;
    return store_get(agent->store, key);
}
