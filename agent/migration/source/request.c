/* A Migrate or an Evict: it waits for its turn, picks a target, and begins one Migration for each
 * try. `status.migration.name` is the present one, which stays until the operation has read it. */
#include "agent/migration/source/request.h"
#include "agent/controllers/vm/operation.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/source/reconcile.h"

enum {
    /* No event tells that a peer has room again, so it is asked every 1 to 8 s. */
    MOST_BUSY_FAILURES = 3,
    JOB_POLL_MS = 50,
    BUSY_POLL_MS = 1000,
};

typedef struct {
    Offer *offer;
    json_t *peer;
} Choice;

gboolean migration_is_asked_by(const json_t *operation)
{
    return object_kind(operation)->id == KIND_VM_OPERATION &&
           (json_text_is(operation, "spec.type", "Migrate") ||
            json_text_is(operation, "spec.type", "Evict"));
}

static void link_request(const json_t *operation, Links *links)
{
    if (!operation_link_machine(operation, links))
        return;
    const char *name = json_text_at(operation, "status.migration.name");
    if (name)
        links_add(links, LINK_HOLDS, object_key_for(KIND_MIGRATION, NULL, name));
    else
        links_add(links, LINK_FOLLOWS, g_strdup(OUTGOING_TURN));
}

static const char *machine_name(const Pass *pass)
{
    return json_text_at(pass->object, "spec.virtualMachineName");
}

static void report_obstacles(Pass *pass, const json_t *obstacles)
{
    g_autofree char *told = obstacles_tell(obstacles);
    json_put(pass->status, "obstacles", json_deep_copy(obstacles));
    if (obstacles_are_transient(obstacles))
        status_report(pass->status, "Pending", "WaitingForTurn", NULL,
                      "virtualmachine/%s waits: %s", machine_name(pass), told);
    else
        status_report(pass->status, "Failed", "MigrationRefused", NULL,
                      "virtualmachine/%s cannot move: %s", machine_name(pass), told);
}

static void wait_for_peer(Pass *pass)
{
    Backoff *backoff = &pass->task->backoff;
    backoff_fail_briefly(backoff, NULL, MOST_BUSY_FAILURES);
    task_waits_for(pass->task, backoff);
}

static void report_figures(Pass *pass, const json_t *record)
{
    json_t *figures = json_at(record, "status.figures");
    gint64 total = json_integer_at(figures, "totalBytes");
    json_object_update(json_at(pass->status, "migration"), figures);
    pass_put_progress(pass, total - json_integer_at(figures, "remainingBytes"), total);
}

static void report_success(Pass *pass, const json_t *record)
{
    json_put(pass->status, "migration.remainingBytes", json_integer(0));
    json_put_text(pass->status, "progress", "100%");
    status_report(pass->status, "Completed", "OperationCompleted", NULL,
                  "virtualmachine/%s has moved to %s", machine_name(pass),
                  json_text_at(record, "spec.peer"));
}

/* Returns FALSE if another try follows. */
static gboolean report_failure(Pass *pass, const json_t *record)
{
    json_t *failure = json_at(record, "status.failure"), *obstacles = json_at(failure, "obstacles");
    gboolean is_too_slow = json_text_is(failure, "state", "NotConverging");
    gboolean was_forced = json_is_true(json_at(record, "spec.forced"));
    json_put(pass->status, "progress", NULL);
    if (obstacles) {
        report_obstacles(pass, obstacles);
        json_put(pass->status, "migration.name", NULL);
        wait_for_peer(pass);
        return TRUE;
    }
    if (is_too_slow && !was_forced && json_at(pass->status, "migration.mayForce")) {
        json_put(pass->status, "migration.name", NULL);
        json_put(pass->status, "migration.needsForce", json_true());
        return FALSE;
    }
    status_report(pass->status, "Failed", json_text_at(failure, "state"),
                  !is_too_slow ? NULL
                  : was_forced ? "Raise [migration] bandwidth or max_downtime_ms."
                               : "Let it be slowed down, or raise [migration] bandwidth or "
                                 "max_downtime_ms.",
                  "virtualmachine/%s stays on this host: %s", machine_name(pass),
                  json_text_at(failure, "message"));
    return TRUE;
}

/* Reports on the migration that it has begun. Returns FALSE if it has yet to begin one. */
static gboolean follow_request(Pass *pass)
{
    const char *name = json_text_at(pass->status, "migration.name");
    json_t *record = name ? pass_find(pass, KIND_MIGRATION, name) : NULL;
    if (!record && (name || object_is_deleting(pass->object)))
        status_report(pass->status, "Failed", "Cancelled", NULL, "it was cancelled");
    if (!record)
        return name || object_is_deleting(pass->object);

    json_t *summary = json_at(record, "status.summary");
    report_figures(pass, record);
    if (json_at(record, "status.ended") && json_at(record, "status.failure"))
        return report_failure(pass, record);
    if (json_at(record, "status.ended"))
        report_success(pass, record);
    else if (json_at(summary, "tip"))
        status_report(pass->status, "InProgress", json_text_at(summary, "state"),
                      json_text_at(summary, "tip"), "virtualmachine/%s: %s", machine_name(pass),
                      json_text_at(summary, "message"));
    else
        status_report(pass->status, "InProgress", "OperationInProgress", NULL,
                      "virtualmachine/%s is moving to %s", machine_name(pass),
                      json_text_at(record, "spec.peer"));
    return TRUE;
}

static gboolean choose(gpointer data, GCancellable *cancellable, GError **error G_GNUC_UNUSED)
{
    Choice *choice = data;
    choice->peer = offer_choose_peer(choice->offer, FALSE, cancellable);
    return TRUE;
}

static void choice_free(gpointer data)
{
    offer_free(((Choice *)data)->offer);
    g_free(data);
}

static void start_choice(Pass *pass, Offer *offer)
{
    static const JobType choice_job = { POOL_TRIAL, choose, choice_free };
    Choice *choice = g_new(Choice, 1);
    *choice = (Choice){ offer };
    task_start_job(pass->task, &choice_job, choice);
    if (!json_at(pass->status, "obstacles"))
        status_report(pass->status, "Pending", "ChoosingTarget", NULL,
                      "the peers are asked whether they can take virtualmachine/%s",
                      machine_name(pass));
}

static void begin(Pass *pass, Offer *offer)
{
    gboolean needs_force = json_at(pass->status, "migration.needsForce") != NULL;
    gboolean may_force = offer->manner == MANNER_SAFE_THEN_FORCED;
    gboolean live = offer_is_live(offer);
    gboolean forced = live && (offer->manner == MANNER_FORCED || (may_force && needs_force));
    g_autoptr(GError) error = NULL;
    json_t *record = record_begin(pass->agent, offer, pass->task->key, forced, &error);
    if (!record) {
        status_report(pass->status, "Failed", "MigrationFailed", NULL, "%s", error->message);
        return;
    }
    json_put(pass->status, "obstacles", NULL);
    json_put(pass->status, "migration",
             json_pack("{s:s, s:O, s:b, s:b, s:o*, s:o*}", "name", object_name(record), "target",
                       json_at(record, "spec.peer"), "live", live, "forced", forced, "mayForce",
                       may_force ? json_true() : NULL, "needsForce",
                       needs_force ? json_true() : NULL));
    follow_request(pass);
}

static void keep_only(json_t *peers, const json_t *chosen)
{
    for (size_t i = json_array_size(peers); i-- > 0;)
        if (!json_same_at(json_array_get(peers, i), chosen, "metadata.uid"))
            json_array_remove(peers, i);
}

static void begin_request(Pass *pass, json_t *vm)
{
    Task *task = pass->task;
    const Agent *agent = pass->agent;
    const Choice *choice = task->finished ? task->finished->data : NULL;
    gboolean has_turn =
        relations_count(agent->relations, OUTGOING_TURN) < agent->config->migration.most_outgoing;
    json_put_text(pass->status, "virtualMachineUID", object_uid(vm));
    if (choice && json_array_size(choice->offer->obstacles)) {
        report_obstacles(pass, choice->offer->obstacles);
        wait_for_peer(pass);
        return;
    }
    if (!task_is_free(task) ||
        (!has_turn && json_text_is(pass->object, "status.summary.state", "WaitingForTurn")))
        return;

    g_autoptr(Offer) offer = offer_new(agent, pass->object, vm);
    if (!has_turn)
        obstacles_add(offer->obstacles, OBSTACLE_BUSY, "other machines leave first");
    if (json_array_size(offer->obstacles)) {
        report_obstacles(pass, offer->obstacles);
        if (has_turn)
            task_wake_in_ms(task, offer->waits_a_moment ? JOB_POLL_MS : BUSY_POLL_MS);
        return;
    }
    if (choice)
        keep_only(offer->peers, choice->peer);
    /* An offer is a check as well. But a busy peer is asked first, so as not to hold the machine.
     */
    if (json_array_size(offer->peers) == 1 && (choice || !task->backoff.failures))
        begin(pass, g_steal_pointer(&offer));
    else
        start_choice(pass, g_steal_pointer(&offer));
}

static void advance(Pass *pass, json_t *vm)
{
    if (!follow_request(pass) && operation_check_machine(pass, vm))
        begin_request(pass, vm);
}

static void reconcile_request(Pass *pass)
{
    operation_reconcile(pass, advance);
}

const Reconciler migration_operation_reconciler = { .link = link_request,
                                                    .reconcile = reconcile_request };
