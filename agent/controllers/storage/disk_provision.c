/* Provisions a disk: blank, as an overlay on a cached image, or as a copy. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/importer.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume_creation.h"
#include "api/quantity.h"
#include "base/text.h"

static json_t *choose_class(ReconcileContext *ctx, const json_t *source)
{
    const char *name = json_text_at(ctx->object, DISK_CLASS);
    if (text_is_empty(name) && source && object_kind(source)->id == KIND_DISK_SNAPSHOT)
        name = json_text_at(source, "status.storageClassName");
    json_put_text(ctx->status, "storageClassName",
                  text_is_empty(name) ? storage_class_default(ctx->agent->store) : name);
    return volume_find_class(ctx);
}

static gboolean stage_import(ReconcileContext *ctx)
{
    if (json_at(ctx->status, "staged"))
        return TRUE;
    const Import *import = importer_advance(ctx);
    if (!import)
        return FALSE;
    json_put(ctx->status, "staged",
             json_pack("{s:s, s:I, s:b}", "format", import->info.stored_format, "bytes",
                       (json_int_t)import->info.virtual_bytes, "cdrom",
                       g_str_equal(import->info.format, "iso")));
    importer_forget(ctx);
    return TRUE;
}

/* Returns the disk's size, or reports why it cannot be created from this source and returns 0. */
static gint64 choose_size(ReconcileContext *ctx, const json_t *source)
{
    json_t *content = source ? json_at(source, "status") : json_at(ctx->status, "staged");
    if (json_is_true(json_at(content, "cdrom"))) {
        g_autofree char *label = source ? object_label(source) : g_strdup("its source");
        status_report(ctx->status, "Failed", "SourceIsISO",
                      "Use a cloud image, which has the system installed.",
                      "%s is an ISO, such as an installer, and a disk cannot be created from it",
                      label);
        return 0;
    }
    g_autoptr(GError) error = NULL;
    gint64 bytes =
        disk_capacity(quantity_bytes(json_text_at(ctx->object, DISK_SIZE)),
                      source ? volume_bytes(content) : json_integer_at(content, "bytes"), &error);
    if (error)
        status_report(ctx->status, "Failed", "WrongSize",
                      "Change the size, in the instance class if the disk belongs to an instance.",
                      "%s", error->message);
    return bytes;
}

static void record_plan(ReconcileContext *ctx, const json_t *class, const json_t *source,
                        gint64 bytes)
{
    gboolean is_raw = json_text_is(class, "parameters.format", "raw");
    gboolean preallocated = storage_class_preallocates(class);
    gboolean allows_overlay = storage_class_allows_overlays(class);
    volume_plan(ctx->status, class, is_raw ? "raw" : "qcow2", bytes,
                allows_overlay ? source : NULL);
    json_put(ctx->status, "preallocated", preallocated ? json_true() : NULL);
    if (source && !(allows_overlay && volume_is_image(source)))
        source_begin_reading(ctx, source);
}

/* Records the plan if the file can be created at once. Returns FALSE if it reported a blocker. */
static gboolean plan(ReconcileContext *ctx)
{
    json_t *source = NULL;
    if (json_text_is(ctx->object, "spec.dataSource.type", "ObjectRef") && !ctx->task->job) {
        if (!(source = source_find(ctx)))
            return FALSE;
    } else if ((json_at(ctx->object, "spec.dataSource") || ctx->task->job) && !stage_import(ctx)) {
        return FALSE;
    }

    json_t *class = choose_class(ctx, source);
    gint64 bytes = class ? choose_size(ctx, source) : 0;
    if (!bytes || (source && !source_is_idle(ctx, source)))
        return FALSE;
    if (reconcile_may_act(ctx))
        record_plan(ctx, class, source, bytes);
    return TRUE;
}

static Disk planned_source(const ReconcileContext *ctx)
{
    const Config *config = ctx->agent->config;
    json_t *source = source_being_read(ctx), *staged = json_at(ctx->status, "staged");
    if (source)
        return volume_file(config, source, json_at(source, "status"));
    if (!staged)
        return (Disk){ 0 };
    g_autofree char *dir = config_work_dir(config, object_uid(ctx->object));
    return (Disk){ import_result_path(dir), g_intern_string(json_text_at(staged, "format")),
                   json_integer_at(staged, "bytes") };
}

void disk_provision(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (!(volume_is_planned(ctx->status) ? volume_resume_plan(ctx) : plan(ctx)))
        return;
    if (volume_is_planned(ctx->status) && reconcile_may_act(ctx))
        volume_start_creation(ctx, planned_source(ctx));

    volume_report_creation_progress(ctx);
    if (task->backoff.cause)
        reconcile_report_retry(ctx, "Provisioning", "CreationFailed", &task->backoff);
    else if (task->job)
        status_report(ctx->status, "Provisioning", "Creating", NULL, "the disk is being created");
    else
        reconcile_report_paused(ctx);
}
