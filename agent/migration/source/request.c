#include "agent/migration/source/request.h"
#include "agent/controllers/vm/operation.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/source/reconcile.h"

enum {
    /* No event signals that a busy peer is free again, so it is polled every 1 to 8 s. */
    MAX_BUSY_FAILURES = 3,
    JOB_POLL_MS = 50,
    BUSY_POLL_MS = 1000,
};

typedef struct {
    Offer *offer;
    json_t *peer;
} ChoiceJobData;

gboolean migration_is_operation(const json_t *operation)
{
    return object_kind(operation)->id == KIND_VM_OPERATION &&
           (json_text_is(operation, "spec.type", "Migrate") ||
            json_text_is(operation, "spec.type", "Evict"));
}

static void link_operation(const json_t *operation, Links *links)
{
    if (!operation_link_machine(operation, links))
        return;
    const char *name = json_text_at(operation, "status.migration.name");
    if (name)
        links_add(links, LINK_HOLDS, object_key_for(KIND_MIGRATION, NULL, name));
    else
        links_add(links, LINK_FOLLOWS, g_strdup(OUTGOING_SLOTS_TARGET));
}

static const char *machine_name(const ReconcileContext *ctx)
{
    return json_text_at(ctx->object, "spec.virtualMachineName");
}

static void report_blockers(ReconcileContext *ctx, const json_t *blockers)
{
    g_autofree char *message = blockers_format(blockers);
    json_put(ctx->status, "obstacles", json_deep_copy(blockers));
    if (blockers_are_transient(blockers))
        status_report(ctx->status, "Pending", "WaitingForTurn", NULL, "virtualmachine/%s waits: %s",
                      machine_name(ctx), message);
    else
        status_report(ctx->status, "Failed", "MigrationRefused", NULL,
                      "virtualmachine/%s cannot move: %s", machine_name(ctx), message);
}

static void wait_for_peer(ReconcileContext *ctx)
{
    Backoff *backoff = &ctx->task->backoff;
    backoff_fail_capped(backoff, NULL, MAX_BUSY_FAILURES);
    task_is_backing_off(ctx->task, backoff);
}

static void report_stats(ReconcileContext *ctx, const json_t *migration)
{
    json_t *stats = json_at(migration, "status.figures");
    gint64 total = json_integer_at(stats, "totalBytes");
    json_object_update(json_at(ctx->status, "migration"), stats);
    reconcile_set_progress(ctx, total - json_integer_at(stats, "remainingBytes"), total);
}

static void report_success(ReconcileContext *ctx, const json_t *migration)
{
    json_put(ctx->status, "migration.remainingBytes", json_integer(0));
    json_put_text(ctx->status, "progress", "100%");
    status_report(ctx->status, "Completed", "OperationCompleted", NULL,
                  "virtualmachine/%s has moved to %s", machine_name(ctx),
                  json_text_at(migration, "spec.peer"));
}

/* Returns FALSE if a forced attempt is to follow at once. */
static gboolean report_failure(ReconcileContext *ctx, const json_t *migration)
{
    json_t *failure = json_at(migration, "status.failure"),
           *blockers = json_at(failure, "obstacles");
    gboolean is_too_slow = json_text_is(failure, "state", "NotConverging");
    gboolean was_forced = json_is_true(json_at(migration, "spec.forced"));
    json_put(ctx->status, "progress", NULL);
    if (blockers) {
        report_blockers(ctx, blockers);
        json_put(ctx->status, "migration.name", NULL);
        wait_for_peer(ctx);
        return TRUE;
    }
    if (is_too_slow && !was_forced && json_at(ctx->status, "migration.mayForce")) {
        json_put(ctx->status, "migration.name", NULL);
        json_put(ctx->status, "migration.needsForce", json_true());
        return FALSE;
    }
    status_report(ctx->status, "Failed", json_text_at(failure, "state"),
                  !is_too_slow ? NULL
                  : was_forced ? "Raise [migration] bandwidth or max_downtime_ms."
                               : "Let the guest be slowed down, or raise [migration] bandwidth or "
                                 "max_downtime_ms.",
                  "virtualmachine/%s stays on this host: %s", machine_name(ctx),
                  json_text_at(failure, "message"));
    return TRUE;
}

/* Reports on the operation's Migration. Returns FALSE if the operation has yet to begin one. */
static gboolean report_migration(ReconcileContext *ctx)
{
    const char *name = json_text_at(ctx->status, "migration.name");
    json_t *migration = name ? reconcile_find(ctx, KIND_MIGRATION, name) : NULL;
    if (!migration && (name || object_is_deleting(ctx->object)))
        status_report(ctx->status, "Failed", "Cancelled", NULL, "it was cancelled");
    if (!migration)
        return name || object_is_deleting(ctx->object);

    json_t *summary = json_at(migration, "status.summary");
    report_stats(ctx, migration);
    if (json_at(migration, "status.ended") && json_at(migration, "status.failure"))
        return report_failure(ctx, migration);
    if (json_at(migration, "status.ended"))
        report_success(ctx, migration);
    else if (json_at(summary, "tip"))
        status_report(ctx->status, "InProgress", json_text_at(summary, "state"),
                      json_text_at(summary, "tip"), "virtualmachine/%s: %s", machine_name(ctx),
                      json_text_at(summary, "message"));
    else
        status_report(ctx->status, "InProgress", "OperationInProgress", NULL,
                      "virtualmachine/%s is moving to %s", machine_name(ctx),
                      json_text_at(migration, "spec.peer"));
    return TRUE;
}

static gboolean choose_peer(gpointer data, GCancellable *cancellable, GError **error G_GNUC_UNUSED)
{
    ChoiceJobData *choice = data;
    choice->peer = offer_choose_peer(choice->offer, FALSE, cancellable);
    return TRUE;
}

static void choice_data_free(gpointer data)
{
    offer_free(((ChoiceJobData *)data)->offer);
    g_free(data);
}

static void start_choice_job(ReconcileContext *ctx, Offer *offer)
{
    static const JobType choice_job = { POOL_DRY_RUN, choose_peer, choice_data_free };
    ChoiceJobData *choice = g_new(ChoiceJobData, 1);
    *choice = (ChoiceJobData){ offer };
    task_start_job(ctx->task, &choice_job, choice);
    if (!json_at(ctx->status, "obstacles"))
        status_report(ctx->status, "Pending", "ChoosingTarget", NULL,
                      "the peers are asked whether they can take virtualmachine/%s",
                      machine_name(ctx));
}

static void begin_migration(ReconcileContext *ctx, Offer *offer)
{
    gboolean needs_force = json_at(ctx->status, "migration.needsForce") != NULL;
    gboolean may_force = offer->mode == MIGRATION_MODE_SAFE_THEN_FORCED;
    gboolean live = offer_is_live(offer);
    gboolean forced = live && (offer->mode == MIGRATION_MODE_FORCED || (may_force && needs_force));
    g_autoptr(GError) error = NULL;
    json_t *migration = migration_begin_outgoing(ctx->agent, offer, ctx->task->key, forced, &error);
    if (!migration) {
        status_report(ctx->status, "Failed", "MigrationFailed", NULL, "%s", error->message);
        return;
    }
    json_put(ctx->status, "obstacles", NULL);
    json_put(ctx->status, "migration",
             json_pack("{s:s, s:O, s:b, s:b, s:o*, s:o*}", "name", object_name(migration), "target",
                       json_at(migration, "spec.peer"), "live", live, "forced", forced, "mayForce",
                       may_force ? json_true() : NULL, "needsForce",
                       needs_force ? json_true() : NULL));
    report_migration(ctx);
}

static void keep_only(json_t *peers, const json_t *chosen)
{
    for (size_t i = json_array_size(peers); i-- > 0;)
        if (!json_same_at(json_array_get(peers, i), chosen, "metadata.uid"))
            json_array_remove(peers, i);
}

static void try_begin_migration(ReconcileContext *ctx, json_t *vm)
{
    Task *task = ctx->task;
    const Agent *agent = ctx->agent;
    const ChoiceJobData *choice = task->finished ? task->finished->data : NULL;
    gboolean has_slot = relations_count(agent->relations, OUTGOING_SLOTS_TARGET) <
                        agent->config->migration.max_outgoing;
    json_put_text(ctx->status, "virtualMachineUID", object_uid(vm));
    if (choice && json_array_size(choice->offer->blockers)) {
        report_blockers(ctx, choice->offer->blockers);
        wait_for_peer(ctx);
        return;
    }
    if (!task_may_start_job(task) ||
        (!has_slot && json_text_is(ctx->object, "status.summary.state", "WaitingForTurn")))
        return;

    g_autoptr(Offer) offer = offer_new(agent, ctx->object, vm);
    if (!has_slot)
        blockers_add(offer->blockers, BLOCKER_BUSY, "other VMs leave first");
    if (json_array_size(offer->blockers)) {
        report_blockers(ctx, offer->blockers);
        if (has_slot)
            task_requeue_after_ms(task, offer->awaits_job ? JOB_POLL_MS : BUSY_POLL_MS);
        return;
    }
    if (choice)
        keep_only(offer->peers, choice->peer);
    /* The target checks an offer anyway, so a single peer needs no separate check. A peer that was
     * busy is checked first, though, to avoid locking the VM in vain. */
    if (json_array_size(offer->peers) == 1 && (choice || !task->backoff.failures))
        begin_migration(ctx, g_steal_pointer(&offer));
    else
        start_choice_job(ctx, g_steal_pointer(&offer));
}

static void advance_operation(ReconcileContext *ctx, json_t *vm)
{
    if (!report_migration(ctx) && operation_check_machine(ctx, vm))
        try_begin_migration(ctx, vm);
}

static void reconcile_operation(ReconcileContext *ctx)
{
    operation_reconcile(ctx, advance_operation);
}

const Reconciler migration_operation_reconciler = { .link = link_operation,
                                                    .reconcile = reconcile_operation };
