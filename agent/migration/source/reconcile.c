/* The source's steps; see agent/migration/protocol/fsm.h. */
#include "agent/migration/source/reconcile.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/source/outgoing.h"
#include "base/error.h"

enum {
    /* The guest stands still meanwhile, so the tries stay at most 4 s apart. */
    MOST_URGENT_FAILURES = 2,
    KEEPS_PER_TIMEOUT = 6,
    ANSWER_POLL_MS = 20,
};

typedef struct {
    Step step;
    const Config *config;
    json_t *record;
    json_t *shared_files;
    Transfer *transfer; /* NULL after a restart of the agent. */
    Caller *caller;     /* NULL where there is nothing to tell. */
    CustodyEvent event;
    gint64 downtime_ms;
} Work;

static gboolean resume(const Work *work, GError **error)
{
    if (work->transfer)
        transfer_end(work->transfer, FALSE);
    offer_remove_probes(work->shared_files, object_name(work->record));
    if (!json_is_true(json_at(work->record, "spec.live")))
        return TRUE;
    g_autoptr(virConnect) connection = connection_open(work->config->libvirt_uri, error);
    return connection &&
           departure_undo(connection, json_text_at(work->record, "spec.virtualMachineUID"), error);
}

static gboolean leave(Work *work, GError **error)
{
    if (work->transfer)
        work->downtime_ms = transfer_end(work->transfer, work->step == STEP_LEAVING);
    if (work->downtime_ms < 0)
        return record_end_domain(work->config->libvirt_uri, work->record, work->shared_files,
                                 error);
    record_keep_shared_owner(work->config->libvirt_uri, work->record, work->shared_files);
    return TRUE;
}

/* So that an operation ends only when the target has settled too. */
static CustodyEvent tell_until_gone(const Work *work, const char *verb, GCancellable *cancellable,
                                    GError **error)
{
    g_autoptr(json_t) body =
        json_pack("{s:O*}", "downtimeMilliseconds",
                  json_at(work->record, "status.figures.downtimeMilliseconds"));
    gint64 until_us =
        g_get_monotonic_time() + work->config->migration.peer_timeout_s * G_TIME_SPAN_SECOND;
    for (;;) {
        g_autoptr(GError) cause = NULL;
        CustodyEvent answer =
            transfer_tell(work->caller, object_name(work->record), verb, body, cancellable, &cause);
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
    case STEP_SENDING:
        work->event = transfer_send(work->transfer, cancellable, error) ? ON_COPIED : ON_GIVE_UP;
        break;
    case STEP_HANDING_OVER:
        work->event = work->caller ? transfer_tell(work->caller, object_name(work->record), "abort",
                                                   NULL, cancellable, error)
                                   : transfer_commit(work->transfer, cancellable, error);
        break;
    case STEP_CLOSING:
        work->event = tell_until_gone(work, "forget", cancellable, error);
        break;
    case STEP_RECALLING:
        tell_until_gone(work, "abort", cancellable, NULL);
        work->event = ON_DONE;
        break;
    default:
        if (work->step == STEP_RESUMING ? resume(work, error) : leave(work, error))
            work->event = ON_DONE;
    }
    return !*error;
}

static gboolean keep(gpointer data, GCancellable *cancellable, GError **error)
{
    Work *work = data;
    transfer_tell(work->caller, object_name(work->record), "keep", NULL, cancellable, error);
    return !*error;
}

static void work_free(gpointer data)
{
    Work *work = data;
    json_decref(work->record);
    json_decref(work->shared_files);
    g_clear_pointer(&work->transfer, transfer_unref);
    g_clear_pointer(&work->caller, caller_free);
    g_free(work);
}

static const JobType step_job = { POOL_MIGRATION, run, work_free };
static const JobType keep_job = { POOL_MIGRATION, keep, work_free };

static Work *new_work(const Pass *pass, gboolean calls)
{
    const Agent *agent = pass->agent;
    Work *work = g_new(Work, 1);
    *work = (Work){
        .step = record_present_step(pass),
        .config = agent->config,
        .record = json_copy(pass->object),
        .shared_files = record_list_shared_files(pass),
        .transfer = pass->task->memory ? g_atomic_rc_box_acquire(pass->task->memory) : NULL,
        .caller = calls ? caller_new(agent->peering->identity, record_peer(agent, pass->object),
                                     agent->config->migration.peer_timeout_s)
                        : NULL,
        .event = ON_OPEN,
        .downtime_ms = -1,
    };
    json_put(work->record, "status", json_deep_copy(pass->status));
    return work;
}

static void end_keep(Job *job, gpointer owner G_GNUC_UNUSED)
{
    ((Work *)job->data)->transfer->is_keeping = FALSE;
    job_free(job);
}

/* Beside the task's own job, which may be waiting for QEMU. */
static void show_life(const Pass *pass, Transfer *transfer)
{
    gint64 now_us = g_get_monotonic_time();
    gint64 interval_us =
        pass->agent->config->migration.peer_timeout_s * G_TIME_SPAN_SECOND / KEEPS_PER_TIMEOUT;
    if (transfer->is_keeping || now_us - transfer->kept_us < interval_us)
        return;
    transfer->is_keeping = TRUE;
    transfer->kept_us = now_us;
    workers_submit(pass->agent->workers, job_new(&keep_job, new_work(pass, TRUE), end_keep, NULL));
}

static void note_figures(const Pass *pass, const Figures *figures)
{
    json_put(pass->status, "figures",
             json_pack("{s:I, s:I, s:I, s:I, s:I}", "remainingBytes",
                       (json_int_t)figures->remaining_bytes, "totalBytes",
                       (json_int_t)figures->total_bytes, "bytesPerSecond",
                       (json_int_t)figures->bytes_per_s, "dirtyBytesPerSecond",
                       (json_int_t)figures->dirty_bytes_per_s, "throttlePercent",
                       (json_int_t)figures->throttle_percent));
}

/* Returns whether the sending has to be given up. */
static gboolean note_objection(Pass *pass)
{
    json_t *operation = store_get(pass->agent->store, json_text_at(pass->status, "operation"));
    g_autofree char *objection = !operation || object_is_deleting(operation)
                                     ? g_strdup("it was cancelled")
                                     : record_find_objection(pass);
    if (objection)
        record_fail(pass->status, "Cancelled", objection, NULL);
    return json_at(pass->status, "failure") != NULL;
}

static void take_sending(Pass *pass, Work *work, const GError *error)
{
    json_t *obstacles = work->transfer->offer->obstacles;
    g_autofree char *refusal = obstacles_tell(obstacles);
    note_figures(pass, &work->transfer->figures);
    if (json_array_size(obstacles))
        record_fail(pass->status, "MigrationRefused", refusal, obstacles);
    else if (error)
        record_fail(pass->status,
                    error_is(error, ERROR_EXPIRED) ? "NotConverging" : "MigrationFailed",
                    error->message, NULL);
    if (note_objection(pass))
        work->event = ON_GIVE_UP;
}

static void take_result(Pass *pass, const Job *finished)
{
    Work *work = finished->data;
    const char *cause = finished->error ? finished->error->message : NULL;
    Backoff *backoff = &pass->task->backoff;
    if (work->step == STEP_SENDING)
        take_sending(pass, work, finished->error);
    if (work->step == STEP_HANDING_OVER && (work->event == ON_REFUSED || work->event == ON_GONE))
        record_fail(pass->status, "MigrationFailed",
                    cause ? cause : "the handover broke off before the target had the machine",
                    NULL);
    if (work->downtime_ms >= 0) {
        note_figures(pass, &work->transfer->figures);
        json_put(pass->status, "figures.downtimeMilliseconds", json_integer(work->downtime_ms));
    }
    if (work->step == STEP_CLOSING)
        json_put(pass->status, "ended", json_true());

    record_advance(pass, work->event);
    if (record_present_step(pass) != work->step)
        return;
    backoff_fail_briefly(backoff, cause ? cause : "the target has not decided yet",
                         work->step == STEP_CLOSING ? G_MAXUINT : MOST_URGENT_FAILURES);
}

/* The steps that need no worker. */
static void take_own_steps(Pass *pass, const Transfer *transfer)
{
    if (record_present_step(pass) == STEP_SENDING &&
        (note_objection(pass) || !transfer || transfer->has_begun)) {
        record_fail(pass->status, "MigrationFailed", "the agent was interrupted", NULL);
        record_advance(pass, ON_GIVE_UP);
    }
    if (record_present_step(pass) == STEP_REMOVING && !record_has_parts(pass))
        record_advance(pass, ON_DONE);
    if (record_present_step(pass) == STEP_RECALLING &&
        (!pass->agent->peering->identity || (transfer && !transfer->may_be_reserved)))
        record_advance(pass, ON_DONE);
    if (!peers_is_fenced(record_peer(pass->agent, pass->object)))
        return;
    if (record_present_step(pass) == STEP_HANDING_OVER)
        record_fail(pass->status, "MigrationFailed", "the target was fenced during the handover",
                    NULL);
    record_advance(pass, ON_FENCED);
}

static void start_work(Pass *pass, Transfer *transfer)
{
    Step step = record_present_step(pass);
    gboolean commits = step == STEP_HANDING_OVER && transfer && !transfer->has_committed;
    gboolean calls =
        (step == STEP_HANDING_OVER && !commits) || step == STEP_CLOSING || step == STEP_RECALLING;
    if (calls && !pass->agent->peering->identity) {
        backoff_fail_for(&pass->task->backoff, pass->agent->peering->cause, BACKOFF_MOST_S);
        return;
    }
    if (transfer) {
        transfer->has_begun = TRUE;
        transfer->has_committed |= commits;
    }
    task_start_job(pass->task, &step_job, new_work(pass, calls));
}

void record_advance_source(Pass *pass)
{
    Task *task = pass->task;
    Transfer *transfer = task->memory;
    if (task->finished)
        take_result(pass, task->finished);
    if (!task->job)
        take_own_steps(pass, transfer);

    Step step = record_present_step(pass);
    if (task->job &&
        (step == STEP_SENDING ? note_objection(pass)
                              : peers_is_fenced(record_peer(pass->agent, pass->object)) &&
                                    custody_next(step, ON_FENCED) != step))
        g_cancellable_cancel(task->job->cancellable);
    if (step != STEP_SETTLED && step != STEP_REMOVING && task_is_free(task))
        start_work(pass, transfer);
    if (step == STEP_SENDING && transfer) {
        note_figures(pass, &transfer->figures);
        show_life(pass, transfer);
        task_wake_in(task, 1);
    }
}

json_t *record_begin(Agent *agent, Offer *offer, const char *operation_key, gboolean forced,
                     GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    json_put(offer->message, "forced", json_boolean(forced));
    g_autoptr(json_t) record = record_new(agent, id, ON_BEGIN, json_array_get(offer->peers, 0),
                                          json_at(offer->message, "parts"), offer->message, error);
    if (!record) {
        offer_free(offer);
        return NULL;
    }
    json_put_text(record, "status.operation", operation_key);
    store_put(agent->store, record);

    g_autofree char *key = object_key(record);
    Task *task = engine_wake(agent->engine, key);
    task->memory = transfer_new(offer, id, forced);
    task->forget = transfer_unref;
    return store_get(agent->store, key);
}
