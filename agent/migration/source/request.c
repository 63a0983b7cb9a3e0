#include "agent/migration/source/request.h"
#include "agent/controllers/vm/operation.h"
#include "agent/migration/source/reconcile.h"
#include "base/text.h"
#include "model/migration_blockers.h"

enum {
    /* No event signals that a busy peer is free again, so it is polled every 1 to 8 s. */
    MAX_BUSY_FAILURES = 3,
    JOB_POLL_MS = 50,
    BUSY_POLL_MS = 1000,
};

typedef struct {
    Offer *offer;
    const Peer *peer;
} ChoiceJobData;

gboolean migration_is_operation(AnyObject any)
{
    if (any.object->kind->id != KIND_VM_OPERATION)
        return FALSE;
    OperationType type = as_operation(any.object)->spec.type;
    return type == OPERATION_TYPE_MIGRATE || type == OPERATION_TYPE_EVICT;
}

static void link_operation(const Operation *operation, Links *links)
{
    if (!operation_link_machine(operation, links))
        return;
    const char *name = operation->status.migration.name;
    if (name)
        links_add(links, LINK_HOLDS, object_key_for(KIND_MIGRATION, NULL, name));
    else
        links_add(links, LINK_FOLLOWS, g_strdup(OUTGOING_SLOTS_TARGET));
}

static const char *machine_name(const ReconcileContext *ctx)
{
    return ctx->operation->spec.virtual_machine_name;
}

static void report_blockers(ReconcileContext *ctx, const MigrationBlockerList *blockers)
{
    g_autofree char *message = blockers_format(blockers);
    typed_set(&ctx->operation->status.obstacles, blockers);
    ctx->operation->status.has_obstacles = TRUE;
    if (blockers_are_transient(blockers))
        status_report(ctx->object, REASON_WAITING_FOR_TURN, NULL, "virtualmachine/%s waits: %s",
                      machine_name(ctx), message);
    else
        status_report(ctx->object, REASON_MIGRATION_REFUSED, NULL,
                      "virtualmachine/%s cannot move: %s", machine_name(ctx), message);
}

static void wait_for_peer(ReconcileContext *ctx)
{
    Backoff *backoff = &ctx->task->backoff;
    backoff_fail_capped(backoff, NULL, MAX_BUSY_FAILURES);
    task_is_backing_off(ctx->task, backoff);
}

static void report_stats(ReconcileContext *ctx, const Migration *migration)
{
    const MigrationFigures *figures = &migration->status.figures;
    OperationMigration *report = &ctx->operation->status.migration;
    if (migration->status.has_figures) {
        optional_set(report, remaining_bytes, figures->remaining_bytes);
        optional_set(report, total_bytes, figures->total_bytes);
        optional_set(report, bytes_per_second, figures->bytes_per_second);
        optional_set(report, dirty_bytes_per_second, figures->dirty_bytes_per_second);
        optional_set(report, throttle_percent, figures->throttle_percent);
        report->disk_write_limit_bytes_per_second = figures->disk_write_limit_bytes_per_second;
    }
    if (figures->has_downtime_milliseconds)
        optional_set(report, downtime_milliseconds, figures->downtime_milliseconds);
    reconcile_set_progress(ctx, figures->total_bytes - figures->remaining_bytes,
                           figures->total_bytes);
}

static void report_success(ReconcileContext *ctx, const Migration *migration)
{
    optional_set(&ctx->operation->status.migration, remaining_bytes, 0);
    text_set(&ctx->operation->status.progress, "100%");
    status_report(ctx->object, REASON_OPERATION_COMPLETED, NULL,
                  "virtualmachine/%s has moved to %s", machine_name(ctx), migration->spec.peer);
}

/* Returns FALSE if a forced attempt is to follow at once. */
static gboolean report_failure(ReconcileContext *ctx, const Migration *migration)
{
    const MigrationFailure *failure = &migration->status.failure;
    OperationStatus *status = &ctx->operation->status;
    gboolean is_too_slow = failure->state == REASON_NOT_CONVERGING;
    gboolean was_forced = migration->spec.forced;
    text_set(&status->progress, NULL);
    if (failure->obstacles.len) {
        report_blockers(ctx, &failure->obstacles);
        text_set(&status->migration.name, NULL);
        wait_for_peer(ctx);
        return TRUE;
    }
    if (is_too_slow && !was_forced && status->migration.may_force) {
        text_set(&status->migration.name, NULL);
        status->migration.needs_force = TRUE;
        return FALSE;
    }
    status_report(ctx->object, failure->state,
                  !is_too_slow ? NULL
                  : was_forced ? "Raise [migration] bandwidth or max_downtime_ms."
                               : "Let the guest be slowed down, or raise [migration] bandwidth or "
                                 "max_downtime_ms.",
                  "virtualmachine/%s stays on this host: %s", machine_name(ctx), failure->message);
    return TRUE;
}

/* Reports on the operation's Migration. Returns FALSE if the operation has yet to begin one. */
static gboolean report_migration(ReconcileContext *ctx)
{
    const char *name = ctx->operation->status.migration.name;
    const Migration *migration =
        name ? as_migration(reconcile_find(ctx, KIND_MIGRATION, name)) : NULL;
    if (!migration && (name || object_is_deleting(ctx->object)))
        status_report(ctx->object, REASON_CANCELLED, NULL, "it was cancelled");
    if (!migration)
        return name || object_is_deleting(ctx->object);

    const Summary *summary = &migration->status.summary;
    report_stats(ctx, migration);
    if (migration->status.ended && typed_is_set(&migration->status.failure))
        return report_failure(ctx, migration);
    if (migration->status.ended) {
        report_success(ctx, migration);
        return TRUE;
    }
    if (summary->tip)
        status_report(ctx->object, summary->state, summary->tip, "virtualmachine/%s: %s",
                      machine_name(ctx), summary->message);
    else
        status_report(ctx->object, REASON_OPERATION_IN_PROGRESS, NULL,
                      "virtualmachine/%s is moving to %s", machine_name(ctx), migration->spec.peer);
    ctx->operation->status.phase = PHASE_IN_PROGRESS;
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
    if (!ctx->operation->status.has_obstacles)
        status_report(ctx->object, REASON_CHOOSING_TARGET, NULL,
                      "the peers are asked whether they can take virtualmachine/%s",
                      machine_name(ctx));
}

static void begin_migration(ReconcileContext *ctx, Offer *offer)
{
    OperationStatus *status = &ctx->operation->status;
    gboolean needs_force = status->migration.needs_force;
    gboolean may_force = offer->mode == MIGRATION_MODE_SAFE_THEN_FORCED;
    gboolean live = offer->message.live;
    gboolean forced = live && (offer->mode == MIGRATION_MODE_FORCED || (may_force && needs_force));
    g_autoptr(GError) error = NULL;
    const Migration *migration =
        migration_begin_outgoing(ctx->runtime, offer, ctx->task->key, forced, &error);
    if (!migration) {
        status_report(ctx->object, REASON_MIGRATION_FAILED, NULL, "%s", error->message);
        return;
    }
    OperationMigration report = {
        .name = object_name(migration),
        .target = migration->spec.peer,
        .live = live,
        .forced = forced,
        .may_force = may_force,
        .needs_force = needs_force,
    };
    typed_clear(&status->obstacles);
    status->has_obstacles = FALSE;
    typed_set(&status->migration, &report);
    report_migration(ctx);
}

static void keep_only(GPtrArray *peers, const Peer *chosen)
{
    for (guint i = peers->len; i-- > 0;)
        if (!text_equal(object_uid(as_peer(peers->pdata[i])), object_uid(chosen)))
            g_ptr_array_remove_index(peers, i);
}

static void try_begin_migration(ReconcileContext *ctx, const Vm *vm)
{
    Task *task = ctx->task;
    const Runtime *runtime = ctx->runtime;
    const ChoiceJobData *choice = task->finished ? task->finished->data : NULL;
    gboolean has_slot = relations_count(runtime->relations, OUTGOING_SLOTS_TARGET) <
                        runtime->config->migration.max_outgoing;
    text_set(&ctx->operation->status.virtual_machine_uid, object_uid(vm));
    if (choice && choice->offer->blockers.len) {
        report_blockers(ctx, &choice->offer->blockers);
        wait_for_peer(ctx);
        return;
    }
    if (!task_may_start_job(task) ||
        (!has_slot && ctx->stored->status.summary.state == REASON_WAITING_FOR_TURN))
        return;

    g_autoptr(Offer) offer = offer_new(ctx->peering, ctx->operation, vm);
    if (!has_slot)
        blockers_add(&offer->blockers, BLOCKER_BUSY, "other VMs leave first");
    if (offer->blockers.len) {
        report_blockers(ctx, &offer->blockers);
        if (has_slot)
            task_requeue_after_ms(task, offer->awaits_job ? JOB_POLL_MS : BUSY_POLL_MS);
        return;
    }
    if (choice)
        keep_only(offer->peers, choice->peer);
    /* The target checks an offer anyway, so a single peer needs no separate check. A peer that was
     * busy is checked first, though, to avoid locking the VM in vain. */
    if (offer->peers->len == 1 && (choice || !task->backoff.failures))
        begin_migration(ctx, g_steal_pointer(&offer));
    else
        start_choice_job(ctx, g_steal_pointer(&offer));
}

static void advance_operation(ReconcileContext *ctx, const Vm *vm)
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
