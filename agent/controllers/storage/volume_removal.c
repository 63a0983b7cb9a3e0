/* Removes a deleted volume's own file, and its cached file if no other volume needs that. */
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/volume.h"
#include "base/file.h"
#include "disks/dir.h"

typedef struct {
    const char *dir; /* With `path`, for the volume's own file. */
    char *path;
    char *cached_path;
    char *work_dir;
} RemoveJobData;

static gboolean remove_files(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    RemoveJobData *removal = data;
    /* If the directory is not mounted, the file would only appear to be gone. */
    return (!removal->path ||
            (dir_check_marker(removal->dir, error) && file_remove(removal->path, error))) &&
           (!removal->cached_path || file_remove(removal->cached_path, error)) &&
           dir_remove(removal->work_dir, error);
}

static void removal_free(gpointer data)
{
    RemoveJobData *removal = data;
    g_free(removal->path);
    g_free(removal->cached_path);
    g_free(removal->work_dir);
    g_free(removal);
}

static const JobType removal_job = { POOL_FILES, remove_files, removal_free };

/* Returns the path of the cached file if this volume is its last user. Otherwise drops the claim
 * and returns NULL, so that of two volumes deleted together, the second removes the file. */
static char *release_cache(ReconcileContext *ctx)
{
    VolumeStatus *status = &ctx->volume->status;
    const char *id = volume_cache_id(ctx->volume);
    if (!id)
        return NULL;
    g_autofree char *target = volume_cache_target(id);
    if (relations_is_taken(ctx->runtime->relations, target, ctx->task->key)) {
        typed_clear(volume_is_image(ctx->volume) ? &status->cache : &status->base);
        return NULL;
    }
    status->collects = TRUE;
    return config_cache_path(ctx->runtime->config, id);
}

static void start_removal(ReconcileContext *ctx)
{
    const Config *config = ctx->runtime->config;
    g_auto(Disk) file = volume_file(config, ctx->volume);
    gboolean has_own_file = volume_is_planned(ctx->volume) && !ctx->volume->status.keeps_file;
    source_release(ctx);
    if (has_own_file && !file.path) {
        backoff_fail(&ctx->task->backoff, "its directory is not in the agent's configuration");
        return;
    }

    RemoveJobData *removal = g_new(RemoveJobData, 1);
    *removal = (RemoveJobData){
        .dir = config_disk_dir(config, ctx->volume->status.folder),
        .path = has_own_file ? g_steal_pointer(&file.path) : NULL,
        .cached_path = release_cache(ctx),
        .work_dir = config_work_dir(config, object_uid(ctx->object)),
    };
    task_start_job(ctx->task, &removal_job, removal);
}

gboolean volume_clean_up(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (task->finished && task->finished->type == &removal_job) {
        if (!task->finished->error)
            return TRUE;
        backoff_fail(&task->backoff, task->finished->error->message);
    } else if (ctx->volume->status.summary.state != REASON_REMOVAL_FAILED) {
        backoff_reset(&task->backoff);
    }
    if (task->job && task->job->type != &removal_job)
        g_cancellable_cancel(task->job->cancellable);
    if (task_may_start_job(task))
        start_removal(ctx);

    if (task->backoff.cause)
        reconcile_report_retry(ctx, REASON_REMOVAL_FAILED, &task->backoff);
    else
        status_report(ctx->object, REASON_DELETING, NULL, "its file is being removed");
    condition_set_from_summary(ctx->object, "Ready", FALSE);
    return FALSE;
}
