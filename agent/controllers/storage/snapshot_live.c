#include "agent/controllers/storage/snapshot.h"

#include "agent/controllers/storage/source.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/dir.h"
#include "vm/libvirt/backup.h"

enum {
    /* A guest may be frozen, so the delay stays short. */
    MOST_COUNTED_FAILURES = 2,
};

typedef struct {
    const char *uri;
    const char *folder;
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
           folder_require_room(capture->folder, 0, error);
}

static gboolean take(gpointer data, GCancellable *cancellable, GError **error)
{
    Capture *capture = data;
    capture->cancellable = cancellable;
    gint64 least_bytes = MAX(capture->disk.preallocated ? 0 : disk_used_bytes(capture->disk.path),
                             disk_used_bytes(capture->disk.base_path));
    if (!folder_check_mark(capture->folder, error))
        return FALSE;
    if (g_file_test(capture->copy.path, G_FILE_TEST_EXISTS))
        return TRUE;
    if (!folder_require_room(capture->folder, least_bytes, error) ||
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
    if (!capture->folder)
        return fail(error, ERROR_FAILED, "its folder is not in the configuration");
    capture->is_published = g_file_test(capture->copy.path, G_FILE_TEST_EXISTS);
    return folder_check_mark(capture->folder, error) && file_remove(capture->partial, error);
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

static gboolean needs_consistency(const Pass *pass)
{
    return json_is_true(json_at(pass->object, "spec.requiredConsistency"));
}

static void start(Pass *pass, const JobType *type)
{
    const Config *config = pass->agent->config;
    json_t *disk = source_being_read(pass);
    Capture *capture = g_new(Capture, 1);
    *capture = (Capture){
        .uri = config->libvirt_uri,
        .folder = config_disk_folder(config, json_text_at(pass->status, "folder")),
        .machine_uid = g_strdup(json_text_at(pass->status, "guest.uid")),
        .disk_uid = g_strdup(object_uid(disk)),
        .disk = volume_file(config, disk, json_at(disk, "status")),
        .copy = volume_file(config, pass->object, pass->status),
    };
    capture->partial = file_partial_path(capture->copy.path ? capture->copy.path : "");
    capture->backup = (Backup){
        .uuid = capture->machine_uid,
        .disk_uid = capture->disk_uid,
        .copy_path = capture->partial,
        .freezes = json_is_true(json_at(pass->status, "guest.freezes")),
        .needs_freeze = needs_consistency(pass),
        .may_go_on = may_go_on,
        .data = capture,
        .progress = &capture->progress,
    };
    task_start_job(pass->task, type, capture);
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

gboolean snapshot_begin_live(Pass *pass, const json_t *class, const json_t *disk, const json_t *vm)
{
    json_t *machine = json_at(vm, "status");
    gboolean freezes =
        condition_holds(machine, "AgentReady") && condition_holds(machine, "Running");
    g_autofree char *turn = turn_target(json_text_at(pass->status, "writer"));
    if (!json_at(machine, "run.confirmed")) {
        pass_wait_for(pass, "WaitingForMachine", KIND_VM, object_name(vm));
    } else if (!freezes && needs_consistency(pass)) {
        status_report(pass->status, "Pending", "WaitingForGuestAgent",
                      "Run qemu-guest-agent in the guest, stop the machine, or set "
                      "requiredConsistency to false.",
                      "virtualmachine/%s is running, and no guest agent answers to freeze its file "
                      "systems",
                      object_name(vm));
    } else if (relations_is_taken(pass->agent->relations, turn, pass->task->key)) {
        status_report(pass->status, "Pending", "WaitingForTurn", NULL,
                      "another snapshot is being taken from virtualmachine/%s", object_name(vm));
    } else {
        volume_plan(pass->status, class, "qcow2", volume_bytes(json_at(disk, "status")), NULL);
        source_begin_reading(pass, disk);
        json_put(pass->status, "guest",
                 json_pack("{s:s, s:b}", "uid", object_uid(vm), "freezes", freezes));
        start(pass, &taking_job);
        return TRUE;
    }
    return FALSE;
}

static void take_result(Pass *pass, const Job *job)
{
    Backoff *backoff = &pass->task->backoff;
    if (job->type == &taking_job && job->error) {
        json_put_text(pass->status, "guest.failure", job->error->message);
    } else if (job->error) {
        backoff_fail_briefly(backoff, job->error->message, MOST_COUNTED_FAILURES);
    } else {
        const char *cause = json_text_at(pass->status, "guest.failure");
        g_autoptr(GError) error = NULL;
        if (job->type == &taking_job)
            json_put(pass->status, "consistent",
                     json_boolean(((Capture *)job->data)->backup.was_frozen));
        else if (((Capture *)job->data)->is_published)
            json_put(pass->status, "consistent", json_boolean(needs_consistency(pass)));
        else
            fail(&error, ERROR_FAILED, "%s", cause ? cause : "the agent ended during the copy");
        volume_end_creation(pass, error);
        json_put(pass->status, "guest", NULL);
    }
}

void snapshot_follow_live(Pass *pass)
{
    Task *task = pass->task;
    if (!json_at(pass->status, "guest"))
        return;
    if (task->finished)
        take_result(pass, task->finished);

    gboolean is_taking = task->job && task->job->type == &taking_job;
    if (is_taking && object_is_deleting(pass->object))
        g_cancellable_cancel(task->job->cancellable);
    else if (is_taking)
        pass_report_progress(pass, &((Capture *)task->job->data)->progress);
    /* Not even a pause may leave a guest frozen. */
    if (json_at(pass->status, "guest") && task_is_free(task))
        start(pass, &abandoning_job);
}
