#include "agent/controllers/storage/snapshot.h"

#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"

static void link_snapshot(const Volume *snapshot, Links *links)
{
    volume_link(snapshot, links);
    snapshot_link_guest(snapshot, links);
}

/* If the disk's directory is gone, its data can be rescued from QEMU into the default class. */
static const char *choose_class(const Store *store, const Volume *disk)
{
    return OR_EMPTY(storage_class_of(store, disk))->status.summary.state == REASON_MOUNT_GONE
               ? storage_class_default_name(store)
               : OR_EMPTY(disk)->status.storage_class_name;
}

/* Returns FALSE if it reported a blocker. */
static gboolean plan(ReconcileContext *ctx)
{
    const Volume *disk = source_find(ctx);
    text_set(&ctx->volume->status.storage_class_name, choose_class(ctx->runtime->store, disk));
    const StorageClass *class = disk ? volume_find_class(ctx) : NULL;
    if (!class)
        return FALSE;
    const Vm *vm = source_follow_writer(ctx, disk);
    if (vm && !disk->status.target_capacity)
        return !reconcile_may_act(ctx) || snapshot_begin_live(ctx, class, disk, vm);
    if (vm)
        reconcile_wait_for(ctx, REASON_SOURCE_GROWS, KIND_DISK, object_name(disk));
    if (vm || !source_is_idle(ctx, disk))
        return FALSE;

    if (reconcile_may_act(ctx)) {
        volume_plan(ctx->volume, class, disk->status.format, volume_bytes(disk), disk);
        source_begin_reading(ctx, disk);
    }
    return TRUE;
}

static void take_snapshot(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (!typed_is_set(&ctx->volume->status.guest) &&
        !(volume_is_planned(ctx->volume) ? volume_resume_plan(ctx) : plan(ctx)))
        return;
    if (volume_is_planned(ctx->volume) && !typed_is_set(&ctx->volume->status.guest) &&
        reconcile_may_act(ctx))
        volume_start_creation(ctx, volume_file(ctx->runtime->config, source_being_read(ctx)));

    volume_report_creation_progress(ctx);
    if (task->backoff.cause)
        reconcile_report_retry(ctx, REASON_SNAPSHOT_FAILED, &task->backoff);
    else if (task->job)
        status_report(ctx->object, REASON_SNAPSHOTTING, NULL, "the disk is being copied");
    else
        reconcile_report_paused(ctx);
}

static void reconcile_snapshot(ReconcileContext *ctx)
{
    volume_collect_creation(ctx);
    snapshot_sync_live(ctx);
    if (!volume_is_provisioned(ctx->volume)) {
        take_snapshot(ctx);
    } else {
        if (!ctx->volume->status.has_consistent)
            optional_set(&ctx->volume->status, consistent, TRUE);
        volume_report(ctx);
    }
    condition_set_from_summary(ctx->object, "Ready", ctx->volume->status.phase == PHASE_READY);
}

static gboolean clean_up_snapshot(ReconcileContext *ctx)
{
    snapshot_sync_live(ctx);
    if (!typed_is_set(&ctx->volume->status.guest))
        return volume_clean_up(ctx);
    if (ctx->task->backoff.cause)
        reconcile_report_retry(ctx, REASON_SNAPSHOT_FAILED, &ctx->task->backoff);
    else
        status_report(ctx->object, REASON_DELETING, NULL, "the copy is being cancelled");
    ctx->volume->status.phase = PHASE_TERMINATING;
    return FALSE;
}

const Reconciler snapshot_reconciler = {
    .link = link_snapshot,
    .reconcile = reconcile_snapshot,
    .clean_up = clean_up_snapshot,
};
