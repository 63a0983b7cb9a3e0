#include "agent/controllers/storage/snapshot.h"

#include "agent/controllers/storage/source.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/dir.h"
#include "vm/libvirt/backup.h"

enum {
    /* A guest may be frozen, so the delay stays short. */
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
    gboolean is_published; /* The copy has its final name, and so is whole. */
} Capture;

static gboolean may_go_on(gpointer data, GError **error)
{
    Capture *capture = data;
    return !g_cancellable_set_error_if_cancelled(capture->cancellable, error) &&
           dir_require_free_space(capture->dir, 0, error);
}

static gboolean take(gpointer data, GCancellable *cancellable, GError **error)
{
    Capture *capture = data;
    capture->cancellable = cancellable;
    gint64 min_bytes = MAX(capture->disk.preallocated ? 0 : disk_used_bytes(capture->disk.path),
                           disk_used_bytes(capture->disk.base_path));
    if (!dir_check_marker(capture->dir, error))
        return FALSE;
    if (g_file_test(capture->copy.path, G_FILE_TEST_EXISTS))
        return TRUE;
    if (!dir_require_free_space(capture->dir, min_bytes, error) ||
        !file_remove(capture->partial, error))
        return FALSE;
    g_autoptr(virConnect) connection = connection_open(capture->uri, error);
    return connection && backup_take(connection, &capture->backup, error) &&
           file_publish(capture->copy.path, error);
}

static gboolean abandon(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Capture *capture = data;
    g_autoptr(virConnect) connection = connection_open(capture->uri, error);
    if (!connection || !backup_abandon(connection, &capture->backup, error))
        return FALSE;
    if (!capture->dir)
        return fail(error, ERROR_FAILED, "its folder is not in the configuration");
    capture->is_published = g_file_test(capture->copy.path, G_FILE_TEST_EXISTS);
    return dir_check_marker(capture->dir, error) && file_remove(capture->partial, error);
}

static void capture_free(gpointer data)
{
    Capture *capture = data;
    g_free(capture->machine_uid);
    g_free(capture->disk_uid);
    disk_clear(&capture->disk);
    disk_clear(&capture->copy);
    g_free(capture->partial);
    g_free(capture);
}

static const JobType taking_job = { POOL_COPY, take, capture_free };
static const JobType abandoning_job = { POOL_THAW, abandon, capture_free };

static gboolean needs_consistency(const ReconcileContext *ctx)
{
    return json_is_true(json_at(ctx->object, "spec.requiredConsistency"));
}

static void start(ReconcileContext *ctx, const JobType *type)
{
    const Config *config = ctx->agent->config;
    json_t *disk = source_being_read(ctx);
    Capture *capture = g_new(Capture, 1);
    *capture = (Capture){
        .uri = config->libvirt_uri,
        .dir = config_disk_dir(config, json_text_at(ctx->status, "folder")),
        .machine_uid = g_strdup(json_text_at(ctx->status, "guest.uid")),
        .disk_uid = g_strdup(object_uid(disk)),
        .disk = volume_file(config, disk, json_at(disk, "status")),
        .copy = volume_file(config, ctx->object, ctx->status),
    };
    capture->partial = file_partial_path(capture->copy.path ? capture->copy.path : "");
    capture->backup = (Backup){
        .uuid = capture->machine_uid,
        .disk_uid = capture->disk_uid,
        .copy_path = capture->partial,
        .freezes = json_is_true(json_at(ctx->status, "guest.freezes")),
        .needs_freeze = needs_consistency(ctx),
        .may_go_on = may_go_on,
        .data = capture,
        .progress = &capture->progress,
    };
    task_start_job(ctx->task, type, capture);
}

/* A domain takes one copy at a time, and one's thaw would end the other's freeze. */
static char *turn_target(const char *machine_key)
{
    return g_strconcat("snapshotting/", machine_key, NULL);
}

void snapshot_link_guest(const json_t *snapshot, Links *links)
{
    const char *machine = json_text_at(snapshot, "status.writer");
    if (machine)
        links_add(links, json_at(snapshot, "status.guest") ? LINK_HOLDS : LINK_FOLLOWS,
                  turn_target(machine));
}

gboolean snapshot_begin_live(ReconcileContext *ctx, const json_t *class, const json_t *disk,
                             const json_t *vm)
{
    json_t *machine = json_at(vm, "status");
    gboolean freezes =
        condition_is_true(machine, "AgentReady") && condition_is_true(machine, "Running");
    g_autofree char *turn = turn_target(json_text_at(ctx->status, "writer"));
    if (!json_at(machine, "run.confirmed")) {
        reconcile_wait_for(ctx, "WaitingForMachine", KIND_VM, object_name(vm));
    } else if (!freezes && needs_consistency(ctx)) {
        status_report(ctx->status, "Pending", "WaitingForGuestAgent",
                      "Run qemu-guest-agent in the guest, stop the machine, or set "
                      "requiredConsistency to false.",
                      "virtualmachine/%s is running, and no guest agent answers to freeze its file "
                      "systems",
                      object_name(vm));
    } else if (relations_is_taken(ctx->agent->relations, turn, ctx->task->key)) {
        status_report(ctx->status, "Pending", "WaitingForTurn", NULL,
                      "another snapshot is being taken from virtualmachine/%s", object_name(vm));
    } else {
        volume_plan(ctx->status, class, "qcow2", volume_bytes(json_at(disk, "status")), NULL);
        source_begin_reading(ctx, disk);
        json_put(ctx->status, "guest",
                 json_pack("{s:s, s:b}", "uid", object_uid(vm), "freezes", freezes));
        start(ctx, &taking_job);
        return TRUE;
    }
    return FALSE;
}

static void take_result(ReconcileContext *ctx, const Job *job)
{
    Backoff *backoff = &ctx->task->backoff;
    if (job->type == &taking_job && job->error) {
        json_put_text(ctx->status, "guest.failure", job->error->message);
    } else if (job->error) {
        backoff_fail_capped(backoff, job->error->message, MAX_COUNTED_FAILURES);
    } else {
        const char *cause = json_text_at(ctx->status, "guest.failure");
        g_autoptr(GError) error = NULL;
        if (job->type == &taking_job)
            json_put(ctx->status, "consistent",
                     json_boolean(((Capture *)job->data)->backup.was_frozen));
        else if (((Capture *)job->data)->is_published)
            json_put(ctx->status, "consistent", json_boolean(needs_consistency(ctx)));
        else
            fail(&error, ERROR_FAILED, "%s", cause ? cause : "the agent ended during the copy");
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
        take_result(ctx, task->finished);

    gboolean is_taking = task->job && task->job->type == &taking_job;
    if (is_taking && object_is_deleting(ctx->object))
        g_cancellable_cancel(task->job->cancellable);
    else if (is_taking)
        reconcile_report_progress(ctx, &((Capture *)task->job->data)->progress);
    /* Not even a pause may leave a guest frozen. */
    if (json_at(ctx->status, "guest") && task_may_start_job(task))
        start(ctx, &abandoning_job);
}
