/* Snapshots the disk of a running guest with a QEMU backup job. */
#include "agent/controllers/storage/snapshot.h"

#include "agent/controllers/storage/source.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/dir.h"
#include "vm/libvirt/backup.h"

enum {
    /* Keeps the back-off short, because the guest may be frozen. */
    MAX_COUNTED_FAILURES = 2,
};

typedef struct {
    const char *uri;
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
    g_autoptr(virConnect) connection = connection_open(snapshot->uri, error);
    return connection && backup_take(connection, &snapshot->backup, error) &&
           file_publish(snapshot->copy.path, error);
}

static gboolean abort_backup(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    SnapshotJobData *snapshot = data;
    g_autoptr(virConnect) connection = connection_open(snapshot->uri, error);
    if (!connection || !backup_abandon(connection, &snapshot->backup, error))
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

static gboolean needs_consistency(const ReconcileContext *ctx)
{
    return json_is_true(json_at(ctx->object, "spec.requiredConsistency"));
}

static void start_job(ReconcileContext *ctx, const JobType *type)
{
    const Config *config = ctx->agent->config;
    json_t *disk = source_being_read(ctx);
    SnapshotJobData *snapshot = g_new(SnapshotJobData, 1);
    *snapshot = (SnapshotJobData){
        .uri = config->libvirt_uri,
        .dir = config_disk_dir(config, json_text_at(ctx->status, "folder")),
        .machine_uid = g_strdup(json_text_at(ctx->status, "guest.uid")),
        .disk_uid = g_strdup(object_uid(disk)),
        .disk = volume_file(config, disk, json_at(disk, "status")),
        .copy = volume_file(config, ctx->object, ctx->status),
    };
    snapshot->partial = file_partial_path(snapshot->copy.path ? snapshot->copy.path : "");
    snapshot->backup = (Backup){
        .uuid = snapshot->machine_uid,
        .disk_uid = snapshot->disk_uid,
        .copy_path = snapshot->partial,
        .try_freeze = json_is_true(json_at(ctx->status, "guest.freezes")),
        .require_freeze = needs_consistency(ctx),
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

void snapshot_link_guest(const json_t *snapshot, Links *links)
{
    const char *machine = json_text_at(snapshot, "status.writer");
    if (machine)
        links_add(links, json_at(snapshot, "status.guest") ? LINK_HOLDS : LINK_FOLLOWS,
                  snapshot_lock_target(machine));
}

gboolean snapshot_begin_live(ReconcileContext *ctx, const json_t *class, const json_t *disk,
                             const json_t *vm)
{
    json_t *machine = json_at(vm, "status");
    gboolean freezes =
        condition_is_true(machine, "AgentReady") && condition_is_true(machine, "Running");
    g_autofree char *lock = snapshot_lock_target(json_text_at(ctx->status, "writer"));
    if (!json_at(machine, "run.confirmed")) {
        reconcile_wait_for(ctx, "WaitingForMachine", KIND_VM, object_name(vm));
    } else if (!freezes && needs_consistency(ctx)) {
        status_report(ctx->status, "Pending", "WaitingForGuestAgent",
                      "Run qemu-guest-agent in the guest, stop the VM, or set "
                      "requiredConsistency to false.",
                      "virtualmachine/%s is running, and no guest agent answers to freeze its file "
                      "systems",
                      object_name(vm));
    } else if (relations_is_taken(ctx->agent->relations, lock, ctx->task->key)) {
        status_report(ctx->status, "Pending", "WaitingForTurn", NULL,
                      "another snapshot is being taken from virtualmachine/%s", object_name(vm));
    } else {
        volume_plan(ctx->status, class, "qcow2", volume_bytes(json_at(disk, "status")), NULL);
        source_begin_reading(ctx, disk);
        json_put(ctx->status, "guest",
                 json_pack("{s:s, s:b}", "uid", object_uid(vm), "freezes", freezes));
        start_job(ctx, &backup_job);
        return TRUE;
    }
    return FALSE;
}

static void handle_result(ReconcileContext *ctx, const Job *job)
{
    Backoff *backoff = &ctx->task->backoff;
    if (job->type == &backup_job && job->error) {
        json_put_text(ctx->status, "guest.failure", job->error->message);
    } else if (job->error) {
        backoff_fail_capped(backoff, job->error->message, MAX_COUNTED_FAILURES);
    } else {
        const char *cause = json_text_at(ctx->status, "guest.failure");
        g_autoptr(GError) error = NULL;
        if (job->type == &backup_job)
            json_put(ctx->status, "consistent",
                     json_boolean(((SnapshotJobData *)job->data)->backup.was_frozen));
        else if (((SnapshotJobData *)job->data)->is_published)
            json_put(ctx->status, "consistent", json_boolean(needs_consistency(ctx)));
        else
            fail(&error, ERROR_FAILED, "%s", cause ? cause : "the agent stopped during the copy");
        volume_end_creation(ctx, error);
        json_put(ctx->status, "guest", NULL);
    }
}

void snapshot_sync_live(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (!json_at(ctx->status, "guest"))
        return;
    if (task->finished)
        handle_result(ctx, task->finished);

    gboolean is_copying = task->job && task->job->type == &backup_job;
    if (is_copying && object_is_deleting(ctx->object))
        g_cancellable_cancel(task->job->cancellable);
    else if (is_copying)
        reconcile_report_progress(ctx, &((SnapshotJobData *)task->job->data)->progress);
    /* Thaw the guest even if the snapshot is paused. */
    if (json_at(ctx->status, "guest") && task_may_start_job(task))
        start_job(ctx, &abort_job);
}
