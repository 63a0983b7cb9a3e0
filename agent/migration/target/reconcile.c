/* The target's steps; see agent/migration/protocol/fsm.h. */
#include "agent/migration/target/reconcile.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/target/incoming.h"

enum {
    /* A guest may be waiting to run, so the tries stay at most 4 s apart. */
    MOST_FAILURES = 2,
};

typedef struct {
    const char *uri;
    json_t *record;
    json_t *shared_files;
    Reception *reception; /* NULL after a restart of the agent. */
} Work;

static gboolean start(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Work *work = data;
    if (work->reception) {
        reception_resume(work->reception);
        reception_close(work->reception);
    }
    if (!json_is_true(json_at(work->record, "spec.live")))
        return TRUE;
    g_autoptr(virConnect) connection = connection_open(work->uri, error);
    return connection &&
           arrival_settle(connection, json_text_at(work->record, "spec.virtualMachineUID"), error);
}

static gboolean discard(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Work *work = data;
    if (work->reception) {
        /* A call that waits for the rest of the guest ends only with QEMU. */
        record_end_domain(work->uri, work->record, work->shared_files, NULL);
        reception_close(work->reception);
    }
    return record_end_domain(work->uri, work->record, work->shared_files, error);
}

static void work_free(gpointer data)
{
    Work *work = data;
    json_decref(work->record);
    json_decref(work->shared_files);
    g_clear_pointer(&work->reception, reception_unref);
    g_free(work);
}

static void start_work(Pass *pass, Reception *reception)
{
    static const JobType start_job = { POOL_MIGRATION, start, work_free };
    static const JobType discard_job = { POOL_MIGRATION, discard, work_free };
    Work *work = g_new(Work, 1);
    *work = (Work){ pass->agent->config->libvirt_uri, json_incref(pass->object),
                    record_list_shared_files(pass),
                    reception ? g_atomic_rc_box_acquire(reception) : NULL };
    task_start_job(pass->task,
                   record_present_step(pass) == STEP_STARTING ? &start_job : &discard_job, work);
}

static char *find_objection(Pass *pass, const Reception *reception)
{
    unsigned timeout_s = pass->agent->config->migration.peer_timeout_s;
    if (!reception)
        return g_strdup("its agent was interrupted");
    if (g_get_monotonic_time() - reception->heard_us > timeout_s * G_TIME_SPAN_SECOND)
        return g_strdup_printf("the source was silent for %u s", timeout_s);
    task_wake_in(pass->task, 1);
    return record_find_objection(pass);
}

void record_advance_target(Pass *pass)
{
    Task *task = pass->task;
    GHashTable *receptions = pass->agent->peering->receptions;
    Reception *reception = g_hash_table_lookup(receptions, object_name(pass->object));
    if (task->finished && task->finished->error) {
        backoff_fail_briefly(&task->backoff, task->finished->error->message, MOST_FAILURES);
    } else if (task->finished) {
        record_advance(pass, ON_DONE);
    }

    g_autofree char *objection =
        record_present_step(pass) == STEP_RECEIVING ? find_objection(pass, reception) : NULL;
    if (objection) {
        record_fail(pass->status, "MigrationFailed", objection, NULL);
        record_advance(pass, ON_GIVE_UP);
    }
    json_t *peer = record_peer(pass->agent, pass->object);
    if (peers_is_fenced(peer) && record_present_step(pass) == STEP_ARRIVED)
        peers_note_taken(pass->agent, peer, object_name(pass->object));
    if (peers_is_fenced(peer))
        record_advance(pass, ON_FENCED);
    if (record_present_step(pass) == STEP_CLEARING && !record_has_parts(pass)) {
        record_drop_companions(pass);
        record_advance(pass, ON_DONE);
    }

    Step step = record_present_step(pass);
    if (!custody_holds_parts(step))
        g_hash_table_remove(receptions, object_name(pass->object));
    else if (step != STEP_RECEIVING && task_is_free(task))
        start_work(pass, reception);
}

gboolean record_reserve(Agent *agent, const char *id, const Welcome *welcome, GError **error)
{
    g_autoptr(json_t) record =
        record_new(agent, id, ON_OFFER, welcome->peer, welcome->parts, welcome->offer, error);
    if (!record)
        return FALSE;
    json_t *made = json_object(), *object;
    json_put(record, "status.companions", made);
    size_t i;
    json_array_foreach (welcome->companions, i, object) {
        g_autofree char *key = object_key(object);
        json_object_set(made, key, json_at(object, "metadata.uid"));
        store_put(agent->store, object);
    }
    json_array_foreach (welcome->parts, i, object)
        store_put(agent->store, object);
    store_put(agent->store, record);
    return store_commit(agent->store, error);
}

gboolean record_hear(Agent *agent, json_t *record, CustodyEvent event, const char *cause,
                     GError **error)
{
    g_autoptr(json_t) updated = json_deep_copy(record);
    g_autofree char *key = object_key(record);
    Pass pass = { agent, NULL, record, json_at(updated, "status") };
    /* A deletion that was taken for a cancellation must not meet the only copy. */
    g_autofree char *objection = event == ON_COMMIT ? record_find_objection(&pass) : NULL;
    record_advance(&pass, objection ? ON_GIVE_UP : event);
    if (json_same(updated, record))
        return store_commit(agent->store, error);
    if (cause || objection)
        record_fail(pass.status, "MigrationFailed", cause ? cause : objection, NULL);
    store_put(agent->store, updated);
    engine_wake(agent->engine, key);
    return store_commit(agent->store, error);
}
