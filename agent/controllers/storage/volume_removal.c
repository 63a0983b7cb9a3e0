/* The end of a volume: its own file goes, and a cached one that nothing else needs. */
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/volume.h"
#include "base/file.h"
#include "disks/dir.h"

typedef struct {
    const char *folder; /* With `path`, for a file of its own. */
    char *path;
    char *cached_path;
    char *work_folder;
} Removal;

static gboolean remove_files(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Removal *removal = data;
    /* In a folder that is not mounted, the file would only seem to be gone. */
    return (!removal->path ||
            (folder_check_mark(removal->folder, error) && file_remove(removal->path, error))) &&
           (!removal->cached_path || file_remove(removal->cached_path, error)) &&
           folder_remove(removal->work_folder, error);
}

static void removal_free(gpointer data)
{
    Removal *removal = data;
    g_free(removal->path);
    g_free(removal->cached_path);
    g_free(removal->work_folder);
    g_free(removal);
}

static const JobType removal_job = { POOL_FILES, remove_files, removal_free };

/* Of two that go together, the first lets go, and so the second finds itself the last. Returns the
 * path to remove, or NULL. */
static char *release_cache(Pass *pass)
{
    const char *id = volume_cache_id(pass->object, pass->status);
    if (!id)
        return NULL;
    g_autofree char *target = volume_cache_target(id);
    if (relations_is_taken(pass->agent->relations, target, pass->task->key)) {
        json_put(pass->status, volume_is_image(pass->object) ? "cache" : "base", NULL);
        return NULL;
    }
    json_put(pass->status, "collects", json_true());
    return config_cache_path(pass->agent->config, id);
}

static void start_removal(Pass *pass)
{
    const Config *config = pass->agent->config;
    g_auto(Disk) file = volume_file(config, pass->object, pass->status);
    gboolean has_own_file = volume_is_planned(pass->status) && !json_at(pass->status, "keepsFile");
    source_let_go(pass);
    if (has_own_file && !file.path) {
        backoff_fail(&pass->task->backoff, "its folder is not in the agent's configuration");
        return;
    }

    Removal *removal = g_new(Removal, 1);
    *removal = (Removal){
        .folder = config_disk_folder(config, json_text_at(pass->status, "folder")),
        .path = has_own_file ? g_steal_pointer(&file.path) : NULL,
        .cached_path = release_cache(pass),
        .work_folder = config_work_folder(config, object_uid(pass->object)),
    };
    task_start_job(pass->task, &removal_job, removal);
}

gboolean volume_clean_up(Pass *pass)
{
    Task *task = pass->task;
    if (task->finished && task->finished->type == &removal_job) {
        if (!task->finished->error)
            return TRUE;
        backoff_fail(&task->backoff, task->finished->error->message);
    } else if (!json_text_is(pass->status, "summary.state", "RemovalFailed")) {
        backoff_reset(&task->backoff);
    }
    if (task->job && task->job->type != &removal_job)
        g_cancellable_cancel(task->job->cancellable);
    if (task_is_free(task))
        start_removal(pass);

    if (task->backoff.cause)
        pass_report_retry(pass, "Terminating", "RemovalFailed", &task->backoff);
    else
        status_report(pass->status, "Terminating", "Deleting", NULL, "its file is being removed");
    condition_set_from_summary(pass->status, "Ready", FALSE);
    return FALSE;
}
