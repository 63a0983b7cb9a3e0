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

static const char *const content_fields[] = { "format", "cdrom", "size", "cache", "progress" };

static gboolean has_content(const json_t *status)
{
    return json_at(status, "format") != NULL;
}

void image_record_content(json_t *status, const char *id, const ImageInfo *info)
{
    g_autofree char *stored = quantity_format(quantity_round_up(info->stored_bytes, MIB));
    g_autofree char *unpacked = quantity_format(quantity_round_up(info->virtual_bytes, MIB));
    json_put_text(status, "format", info->format);
    json_put(status, "cdrom", json_boolean(g_str_equal(info->format, "iso")));
    json_put(status, "size",
             json_pack("{s:s, s:o, s:s, s:o}", "stored", stored, "storedBytes",
                       json_sprintf("%" G_GINT64_FORMAT, info->stored_bytes), "unpacked", unpacked,
                       "unpackedBytes", json_sprintf("%" G_GINT64_FORMAT, info->virtual_bytes)));
    json_put(status, "cache", json_pack("{s:s, s:s}", "id", id, "format", info->stored_format));
    json_put_text(status, "progress", "100%");
}

/* Clears the content fields if `source` is NULL. */
static void copy_content(json_t *status, const json_t *source)
{
    for (size_t i = 0; i < G_N_ELEMENTS(content_fields); i++)
        json_put(status, content_fields[i],
                 json_deep_copy(json_at(json_at(source, "status"), content_fields[i])));
}

static void share_source_file(ReconcileContext *ctx)
{
    json_t *source = source_find(ctx);
    if (source && object_is_paused(ctx->object))
        reconcile_report_paused(ctx);
    else if (source)
        copy_content(ctx->status, source);
}

static void import_source(ReconcileContext *ctx)
{
    const Import *import = importer_advance(ctx);
    if (!import)
        return;
    if (volume_cache_is_being_removed(ctx->agent, import->id)) {
        task_requeue_after(ctx->task, 1);
        return;
    }
    image_record_content(ctx->status, import->id, &import->info);
    json_put(ctx->status, "publishing", json_true());
    importer_forget(ctx);
}

static void handle_publish_result(ReconcileContext *ctx, const GError *error)
{
    if (error)
        backoff_fail(&ctx->task->backoff, error->message);
    if (error_is(error, ERROR_NOT_FOUND))
        copy_content(ctx->status, NULL);
    if (!error || error_is(error, ERROR_NOT_FOUND))
        json_put(ctx->status, "publishing", NULL);
}

static void advance_publication(ReconcileContext *ctx)
{
    const Config *config = ctx->agent->config;
    if (reconcile_may_act(ctx)) {
        PublishJobData *publication = g_new(PublishJobData, 1);
        *publication = (PublishJobData){
            config_work_dir(config, object_uid(ctx->object)),
            config_cache_path(config, volume_cache_id(ctx->object, ctx->status)),
        };
        task_start_job(ctx->task, &publish_job, publication);
    }
    if (ctx->task->backoff.cause)
        reconcile_report_retry(ctx, "Pending", "ImportInterrupted", &ctx->task->backoff);
    else if (!ctx->task->job)
        reconcile_report_paused(ctx);
}

static void reconcile_image(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    json_t *reference = json_at(ctx->object, "spec.dataSource.objectRef");
    if (task->finished && task->finished->type == &publish_job)
        handle_publish_result(ctx, task->finished->error);

    /* An import from a previous source has to end first. */
    gboolean shares_file = object_kind(reference) && volume_is_image(reference) && !task->job;
    if (!has_content(ctx->status))
        (shares_file ? share_source_file : import_source)(ctx);
    if (json_at(ctx->status, "publishing"))
        advance_publication(ctx);
    else if (has_content(ctx->status))
        volume_report(ctx, "ImageLost");

    gboolean is_ready = json_text_is(ctx->status, "phase", "Ready");
    if (is_ready && json_is_true(json_at(ctx->status, "cdrom")))
        status_report(ctx->status, "Ready", "Ready", NULL,
                      "an ISO: it can be attached as a CD-ROM, but cannot be a root disk");
    if (!task->job && has_content(ctx->status))
        source_release(ctx);
    condition_set_from_summary(ctx->status, "Ready", is_ready);
}

static void link_image(const json_t *image, Links *links)
{
    volume_link(image, links);
    importer_link(image, links);
}

static void admit_image(const Agent *agent G_GNUC_UNUSED, const json_t *before, const json_t *after,
                        Problems *problems)
{
    if (has_content(json_at(before, "status")) && !json_same_at(before, after, "spec.dataSource"))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the image is imported; create another image");
}

const Reconciler image_reconciler = {
    .link = link_image,
    .admit = admit_image,
    .reconcile = reconcile_image,
    .clean_up = volume_clean_up,
};
