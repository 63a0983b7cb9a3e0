/* Snapshots the disk of a running guest with a QEMU backup job. */
#include "agent/controllers/storage/snapshot.h"

#include "agent/controllers/storage/source.h"
#include "agent/host/driver.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/dir.h"

enum {
    /* Keeps the back-off short, because the guest may be frozen. */
    MAX_COUNTED_FAILURES = 2,
};

typedef struct {
    const Driver *driver;
    const char *dir;
    char *machine_uid;
    char *disk_uid;
    Disk disk, copy;
    char *partial;
    GCancellable *cancellable;
    Progress progress;
    Backup backup;
    gboolean is_published; /* The copy has its final name, so it is complete. */
} SnapshotJobData;

static gboolean check_can_continue(gpointer data, GError **error)
{
    SnapshotJobData *snapshot = data;
    return !g_cancellable_set_error_if_cancelled(snapshot->cancellable, error) &&
           dir_require_free_space(snapshot->dir, 0, error);
}

static gboolean run_backup(gpointer data, GCancellable *cancellable, GError **error)
{
    SnapshotJobData *snapshot = data;
    snapshot->cancellable = cancellable;
    gint64 min_bytes = MAX(snapshot->disk.preallocated ? 0 : disk_used_bytes(snapshot->disk.path),
                           disk_used_bytes(snapshot->disk.base_path));
    if (!dir_check_marker(snapshot->dir, error))
        return FALSE;
    if (g_file_test(snapshot->copy.path, G_FILE_TEST_EXISTS))
        return TRUE;
    if (!dir_require_free_space(snapshot->dir, min_bytes, error) ||
        !file_remove(snapshot->partial, error))
        return FALSE;
    g_autoptr(virConnect) connection = driver_open(snapshot->driver, error);
    return connection && snapshot->driver->take_backup(connection, &snapshot->backup, error) &&
           file_publish(snapshot->copy.path, error);
}

static gboolean abort_backup(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    SnapshotJobData *snapshot = data;
    g_autoptr(virConnect) connection = driver_open(snapshot->driver, error);
    if (!connection || !snapshot->driver->abandon_backup(connection, &snapshot->backup, error))
        return FALSE;
    if (!snapshot->dir)
        return fail(error, ERROR_FAILED, "its directory is not in the configuration");
    snapshot->is_published = g_file_test(snapshot->copy.path, G_FILE_TEST_EXISTS);
    return dir_check_marker(snapshot->dir, error) && file_remove(snapshot->partial, error);
}

static void snapshot_job_free(gpointer data)
{
    SnapshotJobData *snapshot = data;
    g_free(snapshot->machine_uid);
    g_free(snapshot->disk_uid);
    disk_clear(&snapshot->disk);
    disk_clear(&snapshot->copy);
    g_free(snapshot->partial);
    g_free(snapshot);
}

static const JobType backup_job = { POOL_COPY, run_backup, snapshot_job_free };
static const JobType abort_job = { POOL_THAW, abort_backup, snapshot_job_free };

static void start_job(ReconcileContext *ctx, const JobType *type)
{
    const Config *config = ctx->runtime->config;
    const Volume *disk = source_being_read(ctx);
    SnapshotJobData *snapshot = g_new(SnapshotJobData, 1);
    *snapshot = (SnapshotJobData){
        .driver = ctx->runtime->driver,
        .dir = config_disk_dir(config, ctx->volume->status.folder),
        .machine_uid = g_strdup(ctx->volume->status.guest.uid),
        .disk_uid = g_strdup(object_uid(disk)),
        .disk = volume_file(config, disk),
        .copy = volume_file(config, ctx->volume),
    };
    snapshot->partial = file_partial_path(snapshot->copy.path ? snapshot->copy.path : "");
    snapshot->backup = (Backup){
        .uuid = snapshot->machine_uid,
        .disk_uid = snapshot->disk_uid,
        .copy_path = snapshot->partial,
        .try_freeze = ctx->volume->status.guest.freezes,
        .require_freeze = ctx->volume->spec.required_consistency,
        .should_continue = check_can_continue,
        .data = snapshot,
        .progress = &snapshot->progress,
    };
    task_start_job(ctx->task, type, snapshot);
}

/* Returns the lock that serializes a VM's snapshots. A domain runs one backup job at a time, and
 * the thaw of one snapshot would end the freeze of another. */
static char *snapshot_lock_target(const char *machine_key)
{
    return g_strconcat("snapshotting/", machine_key, NULL);
}

void snapshot_link_guest(const Volume *snapshot, Links *links)
{
    const char *machine = snapshot->status.writer;
    if (machine)
        links_add(links, typed_is_set(&snapshot->status.guest) ? LINK_HOLDS : LINK_FOLLOWS,
                  snapshot_lock_target(machine));
}

gboolean snapshot_begin_live(ReconcileContext *ctx, const StorageClass *class, const Volume *disk,
                             const Vm *vm)
{
    gboolean freezes = condition_is_true(vm, "AgentReady") && condition_is_true(vm, "Running");
    g_autofree char *lock = snapshot_lock_target(ctx->volume->status.writer);
    if (!vm->status.run.confirmed) {
        reconcile_wait_for(ctx, REASON_WAITING_FOR_MACHINE, KIND_VM, object_name(vm));
    } else if (!freezes && ctx->volume->spec.required_consistency) {
        status_report(ctx->object, REASON_WAITING_FOR_GUEST_AGENT,
                      "Run qemu-guest-agent in the guest, stop the VM, or set "
                      "requiredConsistency to false.",
                      "virtualmachine/%s is running, and no guest agent answers to freeze its file "
                      "systems",
                      object_name(vm));
    } else if (relations_is_taken(ctx->runtime->relations, lock, ctx->task->key)) {
        status_report(ctx->object, REASON_WAITING_FOR_TURN, NULL,
                      "another snapshot is being taken from virtualmachine/%s", object_name(vm));
    } else {
        volume_plan(ctx->volume, class, "qcow2", volume_bytes(disk), NULL);
        source_begin_reading(ctx, disk);
        typed_set(&ctx->volume->status.guest,
                  &(SnapshotGuest){ .uid = object_uid(vm), .freezes = freezes });
        start_job(ctx, &backup_job);
        return TRUE;
    }
    return FALSE;
}

static void handle_result(ReconcileContext *ctx, const Job *job)
{
    Backoff *backoff = &ctx->task->backoff;
    if (job->type == &backup_job && job->error) {
        text_set(&ctx->volume->status.guest.failure, job->error->message);
    } else if (job->error) {
        backoff_fail_capped(backoff, job->error->message, MAX_COUNTED_FAILURES);
    } else {
        const char *cause = ctx->volume->status.guest.failure;
        g_autoptr(GError) error = NULL;
        if (job->type == &backup_job)
            optional_set(&ctx->volume->status, consistent,
                         ((SnapshotJobData *)job->data)->backup.was_frozen);
        else if (((SnapshotJobData *)job->data)->is_published)
            optional_set(&ctx->volume->status, consistent, ctx->volume->spec.required_consistency);
        else
            fail(&error, ERROR_FAILED, "%s", cause ? cause : "the agent stopped during the copy");
        volume_end_creation(ctx, error);
        typed_clear(&ctx->volume->status.guest);
    }
}

void snapshot_sync_live(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (!typed_is_set(&ctx->volume->status.guest))
        return;
    if (task->finished)
        handle_result(ctx, task->finished);

    gboolean is_copying = task->job && task->job->type == &backup_job;
    if (is_copying && object_is_deleting(ctx->object))
        g_cancellable_cancel(task->job->cancellable);
    else if (is_copying)
        reconcile_report_progress(ctx, &((SnapshotJobData *)task->job->data)->progress);
    /* Thaw the guest even if the snapshot is paused. */
    if (typed_is_set(&ctx->volume->status.guest) && task_may_start_job(task))
        start_job(ctx, &abort_job);
}
