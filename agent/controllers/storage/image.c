/* Reconciles ClusterVirtualImages and VirtualImages. Each names an immutable file in the cache. */
#include "agent/controllers/storage/importer.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/volume.h"
#include "api/quantity.h"
#include "base/error.h"

typedef struct {
    char *dir;
    char *path;
} PublishJobData;

static gboolean publish(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    PublishJobData *publication = data;
    return import_publish(publication->dir, publication->path, error);
}

static void publication_free(gpointer data)
{
    PublishJobData *publication = data;
    g_free(publication->dir);
    g_free(publication->path);
    g_free(publication);
}

static const JobType publish_job = { POOL_FILES, publish, publication_free };

static gboolean has_content(const Volume *image)
{
    return image && image->status.format;
}

void image_record_content(Volume *image, const char *id, const ImageInfo *info)
{
    VolumeStatus *status = &image->status;
    ImageSize *size = &status->size;
    text_set(&status->format, info->format);
    optional_set(status, cdrom, g_str_equal(info->format, "iso"));
    text_take(&size->stored, quantity_format(quantity_round_up(info->stored_bytes, MIB)));
    text_take(&size->stored_bytes, g_strdup_printf("%" G_GINT64_FORMAT, info->stored_bytes));
    text_take(&size->unpacked, quantity_format(quantity_round_up(info->virtual_bytes, MIB)));
    text_take(&size->unpacked_bytes, g_strdup_printf("%" G_GINT64_FORMAT, info->virtual_bytes));
    typed_set(&status->cache, &(CachedFile){ .id = id, .format = info->stored_format });
    text_set(&status->progress, "100%");
}

/* Clears the content fields if `source` is NULL. */
static void copy_content(Volume *image, const Volume *source)
{
    VolumeStatus *to = &image->status;
    const VolumeStatus *from = &OR_EMPTY(source)->status;
    text_set(&to->format, from->format);
    to->cdrom = from->cdrom;
    to->has_cdrom = from->has_cdrom;
    typed_set(&to->size, &from->size);
    typed_set(&to->cache, &from->cache);
    text_set(&to->progress, from->progress);
}

static void share_source_file(ReconcileContext *ctx)
{
    const Volume *source = source_find(ctx);
    if (source && object_is_paused(ctx->object))
        reconcile_report_paused(ctx);
    else if (source)
        copy_content(ctx->volume, source);
}

static void import_source(ReconcileContext *ctx)
{
    const Import *import = importer_advance(ctx);
    if (!import)
        return;
    if (volume_cache_is_being_removed(ctx->runtime, import->id)) {
        task_requeue_after(ctx->task, 1);
        return;
    }
    image_record_content(ctx->volume, import->id, &import->info);
    ctx->volume->status.publishing = TRUE;
    importer_forget(ctx);
}

static void handle_publish_result(ReconcileContext *ctx, const GError *error)
{
    if (error)
        backoff_fail(&ctx->task->backoff, error->message);
    if (error_is(error, ERROR_NOT_FOUND))
        copy_content(ctx->volume, NULL);
    if (!error || error_is(error, ERROR_NOT_FOUND))
        ctx->volume->status.publishing = FALSE;
}

static void advance_publication(ReconcileContext *ctx)
{
    const Config *config = ctx->runtime->config;
    if (reconcile_may_act(ctx)) {
        PublishJobData *publication = g_new(PublishJobData, 1);
        *publication = (PublishJobData){
            config_work_dir(config, object_uid(ctx->object)),
            config_cache_path(config, volume_cache_id(ctx->volume)),
        };
        task_start_job(ctx->task, &publish_job, publication);
    }
    if (ctx->task->backoff.cause)
        reconcile_report_retry(ctx, REASON_IMPORT_INTERRUPTED, &ctx->task->backoff);
    else if (!ctx->task->job)
        reconcile_report_paused(ctx);
}

static void reconcile_image(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    const Kind *source_kind = ctx->volume->spec.data_source.object_ref.kind;
    if (task->finished && task->finished->type == &publish_job)
        handle_publish_result(ctx, task->finished->error);

    /* An import from a previous source has to end first. */
    gboolean shares_file = source_kind && kind_is_image(source_kind->id) && !task->job;
    if (!has_content(ctx->volume))
        (shares_file ? share_source_file : import_source)(ctx);
    if (ctx->volume->status.publishing)
        advance_publication(ctx);
    else if (has_content(ctx->volume))
        volume_report(ctx);

    gboolean is_ready = ctx->volume->status.phase == PHASE_READY;
    if (is_ready && ctx->volume->status.cdrom)
        status_report(ctx->object, REASON_READY, NULL,
                      "an ISO: it can be attached as a CD-ROM, but cannot be a root disk");
    if (!task->job && has_content(ctx->volume))
        source_release(ctx);
    condition_set_from_summary(ctx->object, "Ready", is_ready);
}

static void link_image(const Volume *image, Links *links)
{
    volume_link(image, links);
    importer_link(image, links);
}

static void admit_image(const AdmissionContext *ctx G_GNUC_UNUSED, const Volume *before,
                        const Volume *after, Problems *problems)
{
    if (has_content(before) && !typed_equal(&before->spec.data_source, &after->spec.data_source))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the image is imported; create another image");
}

const Reconciler image_reconciler = {
    .link = link_image,
    .admit = admit_image,
    .reconcile = reconcile_image,
    .clean_up = volume_clean_up,
};
