/* Provisions a disk: blank, as an overlay on a cached image, or as a copy. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/importer.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume_creation.h"
#include "api/quantity.h"
#include "base/text.h"

static const StorageClass *choose_class(ReconcileContext *ctx, const Volume *source)
{
    const char *name = ctx->volume->spec.persistent_volume_claim.storage_class_name;
    if (text_is_empty(name) && source && object_kind(source)->id == KIND_DISK_SNAPSHOT)
        name = source->status.storage_class_name;
    text_set(&ctx->volume->status.storage_class_name,
             text_is_empty(name) ? storage_class_default_name(ctx->runtime->store) : name);
    return volume_find_class(ctx);
}

static gboolean stage_import(ReconcileContext *ctx)
{
    if (typed_is_set(&ctx->volume->status.staged))
        return TRUE;
    const Import *import = importer_advance(ctx);
    if (!import)
        return FALSE;
    typed_set(&ctx->volume->status.staged,
              &(StagedImport){ .format = import->info.stored_format,
                               .bytes = import->info.virtual_bytes,
                               .cdrom = g_str_equal(import->info.format, "iso") });
    importer_forget(ctx);
    return TRUE;
}

/* Returns the disk's size, or reports why it cannot be created from this source and returns 0. */
static gint64 choose_size(ReconcileContext *ctx, const Volume *source)
{
    const StagedImport *staged = &ctx->volume->status.staged;
    if (source ? source->status.cdrom : staged->cdrom) {
        g_autofree char *label = source ? object_label(source) : g_strdup("its source");
        status_report(
            ctx->object, REASON_SOURCE_IS_ISO, "Use a cloud image, which has the system installed.",
            "%s is an ISO, such as an installer, and a disk cannot be created from it", label);
        return 0;
    }
    g_autoptr(GError) error = NULL;
    gint64 bytes = disk_capacity(quantity_bytes(ctx->volume->spec.persistent_volume_claim.size),
                                 source ? volume_bytes(source) : staged->bytes, &error);
    if (error)
        status_report(ctx->object, REASON_WRONG_SIZE,
                      "Change the size, in the instance class if the disk belongs to an instance.",
                      "%s", error->message);
    return bytes;
}

static void record_plan(ReconcileContext *ctx, const StorageClass *class, const Volume *source,
                        gint64 bytes)
{
    gboolean is_raw = class->parameters.format == STORAGE_FORMAT_RAW;
    gboolean allows_overlay = storage_class_allows_overlays(class);
    volume_plan(ctx->volume, class, is_raw ? "raw" : "qcow2", bytes,
                allows_overlay ? source : NULL);
    ctx->volume->status.preallocated = storage_class_preallocates(class);
    if (source && !(allows_overlay && volume_is_image(source)))
        source_begin_reading(ctx, source);
}

/* Records the plan if the file can be created at once. Returns FALSE if it reported a blocker. */
static gboolean plan(ReconcileContext *ctx)
{
    const Volume *source = NULL;
    const DataSource *data_source = &ctx->volume->spec.data_source;
    if (data_source->type == SOURCE_TYPE_OBJECT_REF && !ctx->task->job) {
        if (!(source = source_find(ctx)))
            return FALSE;
    } else if ((typed_is_set(data_source) || ctx->task->job) && !stage_import(ctx)) {
        return FALSE;
    }

    const StorageClass *class = choose_class(ctx, source);
    gint64 bytes = class ? choose_size(ctx, source) : 0;
    if (!bytes || (source && !source_is_idle(ctx, source)))
        return FALSE;
    if (reconcile_may_act(ctx))
        record_plan(ctx, class, source, bytes);
    return TRUE;
}

static Disk planned_source(const ReconcileContext *ctx)
{
    const Config *config = ctx->runtime->config;
    const Volume *source = source_being_read(ctx);
    const StagedImport *staged = &ctx->volume->status.staged;
    if (source)
        return volume_file(config, source);
    if (!typed_is_set(staged))
        return (Disk){ 0 };
    g_autofree char *dir = config_work_dir(config, object_uid(ctx->object));
    return (Disk){ import_result_path(dir), g_intern_string(staged->format), staged->bytes };
}

void disk_provision(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (!(volume_is_planned(ctx->volume) ? volume_resume_plan(ctx) : plan(ctx)))
        return;
    if (volume_is_planned(ctx->volume) && reconcile_may_act(ctx))
        volume_start_creation(ctx, planned_source(ctx));

    volume_report_creation_progress(ctx);
    if (task->backoff.cause)
        reconcile_report_retry(ctx, REASON_CREATION_FAILED, &task->backoff);
    else if (task->job)
        status_report(ctx->object, REASON_CREATING, NULL, "the disk is being created");
    else
        reconcile_report_paused(ctx);
}
