#include "agent/controllers/storage/snapshot.h"

#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"

static void link_snapshot(const json_t *snapshot, Links *links)
{
    volume_link(snapshot, links);
    snapshot_link_guest(snapshot, links);
}

/* If the disk's directory is gone, its data can be rescued from QEMU into the default class. */
static const char *choose_class(const ReconcileContext *ctx, const json_t *disk)
{
    const char *name = json_text_at(disk, "status.storageClassName");
    json_t *class = name ? reconcile_find(ctx, KIND_STORAGE_CLASS, name) : NULL;
    return json_text_is(class, "status.summary.state", "MountGone")
               ? storage_class_default(ctx->agent->store)
               : name;
}

/* Returns FALSE if it reported a blocker. */
static gboolean plan(ReconcileContext *ctx)
{
    json_t *disk = source_find(ctx), *status = json_at(disk, "status");
    json_put_text(ctx->status, "storageClassName", choose_class(ctx, disk));
    json_t *class = disk ? volume_find_class(ctx) : NULL;
    if (!class)
        return FALSE;
    json_t *vm = source_follow_writer(ctx, disk);
    if (vm && !json_at(status, "targetCapacity"))
        return !reconcile_may_act(ctx) || snapshot_begin_live(ctx, class, disk, vm);
    if (vm)
        reconcile_wait_for(ctx, "SourceGrows", KIND_DISK, object_name(disk));
    if (vm || !source_is_idle(ctx, disk))
        return FALSE;

    if (reconcile_may_act(ctx)) {
        volume_plan(ctx->status, class, json_text_at(status, "format"), volume_bytes(status), disk);
        source_begin_reading(ctx, disk);
    }
    return TRUE;
}

static void take_snapshot(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (!json_at(ctx->status, "guest") &&
        !(volume_is_planned(ctx->status) ? volume_resume_plan(ctx) : plan(ctx)))
        return;
    if (volume_is_planned(ctx->status) && !json_at(ctx->status, "guest") &&
        reconcile_may_act(ctx)) {
        json_t *disk = source_being_read(ctx);
        volume_start_creation(ctx, volume_file(ctx->agent->config, disk, json_at(disk, "status")));
    }

    volume_report_creation_progress(ctx);
    if (task->backoff.cause)
        reconcile_report_retry(ctx, "Pending", "SnapshotFailed", &task->backoff);
    else if (task->job)
        status_report(ctx->status, "InProgress", "Snapshotting", NULL, "the disk is being copied");
    else
        reconcile_report_paused(ctx);
}

static void reconcile_snapshot(ReconcileContext *ctx)
{
    volume_collect_creation(ctx);
    snapshot_sync_live(ctx);
    if (!volume_is_provisioned(ctx->status)) {
        take_snapshot(ctx);
    } else {
        if (!json_at(ctx->status, "consistent"))
            json_put(ctx->status, "consistent", json_true());
        volume_report(ctx, "Failed");
    }
    condition_set_from_summary(ctx->status, "Ready", json_text_is(ctx->status, "phase", "Ready"));
}

static gboolean clean_up_snapshot(ReconcileContext *ctx)
{
    snapshot_sync_live(ctx);
    if (!json_at(ctx->status, "guest"))
        return volume_clean_up(ctx);
    if (ctx->task->backoff.cause)
        reconcile_report_retry(ctx, "Terminating", "SnapshotFailed", &ctx->task->backoff);
    else
        status_report(ctx->status, "Terminating", "Deleting", NULL, "the copy is being cancelled");
    return FALSE;
}

const Reconciler snapshot_reconciler = {
    .link = link_snapshot,
    .reconcile = reconcile_snapshot,
    .clean_up = clean_up_snapshot,
};
