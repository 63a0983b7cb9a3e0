#include "agent/controllers/storage/volume_creation.h"

#include "agent/controllers/storage/source.h"
#include "api/quantity.h"
#include "base/file.h"
#include "disks/dir.h"

typedef struct {
    const char *dir;
    Disk disk, source;
    char *work_dir;
    Progress progress;
    gboolean has_begun;
} CreateJobData;

static gboolean create(gpointer data, GCancellable *cancellable, GError **error)
{
    CreateJobData *creation = data;
    creation->has_begun = dir_check_marker(creation->dir, error);
    if (!creation->has_begun ||
        !disk_create(&creation->disk, &creation->source, &creation->progress, cancellable, error))
        return FALSE;
    dir_remove(creation->work_dir, NULL);
    return TRUE;
}

static void creation_free(gpointer data)
{
    CreateJobData *creation = data;
    disk_clear(&creation->disk);
    disk_clear(&creation->source);
    g_free(creation->work_dir);
    g_free(creation);
}

static const JobType quick_job = { POOL_FILES, create, creation_free };
static const JobType copy_job = { POOL_COPY, create, creation_free };

static gboolean is_creation(const Job *job)
{
    return job && (job->type == &quick_job || job->type == &copy_job);
}

void volume_plan(Volume *volume, const StorageClass *class, const char *format, gint64 bytes,
                 const Volume *base_of)
{
    VolumeStatus *status = &volume->status;
    text_take(&status->capacity, quantity_format(bytes));
    text_set(&status->folder, class->parameters.folder);
    text_set(&status->format, format);
    if (!base_of)
        return;
    text_set(&status->base.id, volume_cache_id(base_of));
    text_set(&status->base.format, volume_cache_format(base_of));
}

gboolean volume_resume_plan(ReconcileContext *ctx)
{
    if (ctx->task->job)
        return TRUE;
    gboolean copies = ctx->volume->status.awaits != NULL;
    if (copies)
        source_end_reading(ctx);
    if (!volume_find_class(ctx))
        return FALSE;
    if (!copies || !reconcile_may_act(ctx))
        return TRUE;

    const Volume *source = source_find(ctx);
    if (!source || !source_is_idle(ctx, source))
        return FALSE;
    source_begin_reading(ctx, source);
    return TRUE;
}

void volume_start_creation(ReconcileContext *ctx, Disk source)
{
    const Config *config = ctx->runtime->config;
    CreateJobData *creation = g_new(CreateJobData, 1);
    *creation = (CreateJobData){
        .dir = config_disk_dir(config, ctx->volume->status.folder),
        .disk = volume_file(config, ctx->volume),
        .source = source,
        .work_dir = config_work_dir(config, object_uid(ctx->object)),
    };
    task_start_job(ctx->task, source.path || creation->disk.preallocated ? &copy_job : &quick_job,
                   creation);
}

static void discard_plan(VolumeStatus *status)
{
    text_set(&status->capacity, NULL);
    text_set(&status->folder, NULL);
    text_set(&status->format, NULL);
    status->preallocated = FALSE;
    typed_clear(&status->base);
    text_set(&status->progress, NULL);
}

void volume_end_creation(ReconcileContext *ctx, const GError *error)
{
    VolumeStatus *status = &ctx->volume->status;
    source_end_reading(ctx);
    if (error) {
        backoff_fail(&ctx->task->backoff, error->message);
        discard_plan(status);
        return;
    }
    source_release(ctx);
    backoff_reset(&ctx->task->backoff);
    status->provisioned = TRUE;
    typed_clear(&status->staged);
    text_set(&status->progress, "100%");
}

void volume_collect_creation(ReconcileContext *ctx)
{
    const Job *job = ctx->task->finished;
    if (!is_creation(job))
        return;
    /* A file made before a crash may be in the unmounted directory, so the plan has to stay. */
    if (((CreateJobData *)job->data)->has_begun)
        volume_end_creation(ctx, job->error);
    else
        backoff_fail(&ctx->task->backoff, job->error->message);
}

void volume_report_creation_progress(ReconcileContext *ctx)
{
    Job *job = ctx->task->job;
    if (is_creation(job))
        reconcile_report_progress(ctx, &((CreateJobData *)job->data)->progress);
}
