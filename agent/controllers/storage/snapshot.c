/* VirtualDiskSnapshot: a copy of a disk, in the disk's class, that outlasts it. */
#include "agent/controllers/storage/snapshot.h"

#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"

static void link_snapshot(const json_t *snapshot, Links *links)
{
    volume_link(snapshot, links);
    snapshot_link_guest(snapshot, links);
}

/* A disk whose folder has gone can still be rescued from QEMU, into the default class. */
static const char *choose_class(const Pass *pass, const json_t *disk)
{
    const char *name = json_text_at(disk, "status.storageClassName");
    json_t *class = name ? pass_find(pass, KIND_STORAGE_CLASS, name) : NULL;
    return json_text_is(class, "status.summary.state", "MountGone")
               ? storage_class_default(pass->agent->store)
               : name;
}

/* Returns FALSE if it has reported an obstacle. */
static gboolean plan(Pass *pass)
{
    json_t *disk = source_find(pass), *status = json_at(disk, "status");
    json_put_text(pass->status, "storageClassName", choose_class(pass, disk));
    json_t *class = disk ? volume_find_class(pass) : NULL;
    if (!class)
        return FALSE;
    json_t *vm = source_follow_writer(pass, disk);
    if (vm && !json_at(status, "targetCapacity"))
        return !pass_may_act(pass) || snapshot_begin_live(pass, class, disk, vm);
    if (vm)
        pass_wait_for(pass, "SourceGrows", KIND_DISK, object_name(disk));
    if (vm || !source_is_at_rest(pass, disk))
        return FALSE;

    if (pass_may_act(pass)) {
        volume_plan(pass->status, class, json_text_at(status, "format"), volume_bytes(status),
                    disk);
        source_begin_reading(pass, disk);
    }
    return TRUE;
}

static void take(Pass *pass)
{
    Task *task = pass->task;
    if (!json_at(pass->status, "guest") &&
        !(volume_is_planned(pass->status) ? volume_resume_plan(pass) : plan(pass)))
        return;
    if (volume_is_planned(pass->status) && !json_at(pass->status, "guest") && pass_may_act(pass)) {
        json_t *disk = source_being_read(pass);
        volume_start_creation(pass,
                              volume_file(pass->agent->config, disk, json_at(disk, "status")));
    }

    volume_report_creation_progress(pass);
    if (task->backoff.cause)
        pass_report_retry(pass, "Pending", "SnapshotFailed", &task->backoff);
    else if (task->job)
        status_report(pass->status, "InProgress", "Snapshotting", NULL, "the disk is being copied");
    else
        pass_report_paused(pass);
}

static void reconcile_snapshot(Pass *pass)
{
    volume_take_creation(pass);
    snapshot_follow_live(pass);
    if (!volume_is_provisioned(pass->status)) {
        take(pass);
    } else {
        if (!json_at(pass->status, "consistent"))
            json_put(pass->status, "consistent", json_true());
        volume_report(pass, "Failed");
    }
    condition_set_from_summary(pass->status, "Ready", json_text_is(pass->status, "phase", "Ready"));
}

static gboolean clean_up_snapshot(Pass *pass)
{
    snapshot_follow_live(pass);
    if (!json_at(pass->status, "guest"))
        return volume_clean_up(pass);
    if (pass->task->backoff.cause)
        pass_report_retry(pass, "Terminating", "SnapshotFailed", &pass->task->backoff);
    else
        status_report(pass->status, "Terminating", "Deleting", NULL, "the copying is being ended");
    return FALSE;
}

const Reconciler snapshot_reconciler = {
    .link = link_snapshot,
    .reconcile = reconcile_snapshot,
    .clean_up = clean_up_snapshot,
};
