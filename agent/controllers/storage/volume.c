#include "agent/controllers/storage/volume.h"

#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"
#include "api/quantity.h"
#include "base/error.h"

enum {
    LOST_CHECK_INTERVAL_S = 30,
};

gboolean volume_is_image(const Volume *volume)
{
    return kind_is_image(object_kind(volume)->id);
}

gboolean volume_is_planned(const Volume *volume)
{
    return volume && volume->status.capacity;
}

gboolean volume_is_provisioned(const Volume *volume)
{
    return volume && volume->status.provisioned;
}

gint64 volume_bytes(const Volume *volume)
{
    const VolumeStatus *status = &OR_EMPTY(volume)->status;
    return quantity_bytes(status->capacity ? status->capacity : status->size.unpacked_bytes);
}

const char *volume_cache_id(const Volume *volume)
{
    return volume_is_image(volume) ? volume->status.cache.id : volume->status.base.id;
}

const char *volume_cache_format(const Volume *volume)
{
    return volume_is_image(volume) ? volume->status.cache.format : volume->status.base.format;
}

Disk volume_file(const Config *config, const Volume *volume)
{
    const char *id = volume_cache_id(volume);
    char *cached = id ? config_cache_path(config, id) : NULL;
    const char *cached_format = g_intern_string(volume_cache_format(volume));
    if (volume_is_image(volume))
        return (Disk){ cached, cached_format, volume_bytes(volume) };

    const char *dir = config_disk_dir(config, volume->status.folder);
    const char *format = g_intern_string(volume->status.format);
    return (Disk){
        .path = dir && format ? g_strdup_printf("%s/%s.%s", dir, object_uid(volume), format) : NULL,
        .format = format,
        .size_bytes = volume_bytes(volume),
        .preallocated = volume->status.preallocated,
        .base_path = cached,
        .base_format = cached_format,
    };
}

char *volume_cache_target(const char *id)
{
    return g_strconcat("cache/", id, NULL);
}

gboolean volume_cache_is_being_removed(const Runtime *runtime, const char *id)
{
    g_autofree char *target = volume_cache_target(id);
    const Volume *holder = as_volume(first_holder(runtime, target));
    return holder && holder->status.collects;
}

void volume_link(const Volume *volume, Links *links)
{
    const char *id = volume_cache_id(volume);
    const char *class = volume->status.storage_class_name;
    if (id)
        links_add(links, LINK_HOLDS, volume_cache_target(id));
    if (class)
        links_add(links, volume_is_planned(volume) ? LINK_HOLDS : LINK_FOLLOWS,
                  object_key_for(KIND_STORAGE_CLASS, NULL, class));
    source_link(volume, links);
}

const StorageClass *volume_find_class(ReconcileContext *ctx)
{
    const StorageClass *class = storage_class_of(ctx->runtime->store, ctx->volume);
    if (condition_is_true(class, "Ready") &&
        (volume_is_planned(ctx->volume) || !object_is_deleting(class))) {
        condition_set(ctx->object, "StorageClassReady", TRUE, "StorageClassReady", NULL);
        return class;
    }
    reconcile_wait_for(ctx, REASON_STORAGE_CLASS_NOT_READY, KIND_STORAGE_CLASS,
                       ctx->volume->status.storage_class_name);
    condition_set_from_summary(ctx->object, "StorageClassReady", FALSE);
    return NULL;
}

static gboolean probe_file(gpointer path, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    return access(path, F_OK) == 0 || fail_errno(error, "cannot find the file");
}

/* A shared directory may hang, so a worker probes it and this returns the last result. */
static gboolean has_file(ReconcileContext *ctx, const StorageClass *class, const char *path)
{
    static const JobType probe_job = { POOL_PROBE, probe_file, g_free };
    Task *task = ctx->task;
    if (!storage_class_is_shared(class))
        return g_file_test(path, G_FILE_TEST_EXISTS);
    if (task->finished && task->finished->type == &probe_job)
        ctx->volume->status.missing = task->finished->error != NULL;
    else if (!task->finished && !task->job)
        task_start_job(task, &probe_job, g_strdup(path));
    return !ctx->volume->status.missing;
}

gboolean volume_check_file(const Runtime *runtime, const Volume *volume, GError **error)
{
    const StorageClass *class = storage_class_of(runtime->store, volume);
    g_auto(Disk) file = volume_file(runtime->config, volume);
    gboolean exists = storage_class_is_shared(class)
                          ? volume->status.phase != PHASE_PVC_LOST
                          : file.path && g_file_test(file.path, G_FILE_TEST_EXISTS);
    if (exists && (!file.base_path || g_file_test(file.base_path, G_FILE_TEST_EXISTS)))
        return TRUE;
    g_autofree char *key = object_key(volume), *label = object_label(volume);
    if (condition_is_true(volume, "Ready"))
        work_queue_add(runtime->queue, key);
    return fail(error, ERROR_NOT_FOUND, "a file of %s is gone", label);
}

void volume_report(ReconcileContext *ctx)
{
    gboolean is_image = volume_is_image(ctx->volume);
    g_auto(Disk) file = volume_file(ctx->runtime->config, ctx->volume);
    const StorageClass *class = is_image ? NULL : volume_find_class(ctx);
    if (!is_image && !class) {
        ctx->volume->status.phase = reason_phase(ctx->volume->kind, REASON_FILE_LOST);
    } else if (!file.path) {
        status_report(ctx->object, REASON_FOLDER_NOT_CONFIGURED, NULL,
                      "its directory is not in the agent's configuration");
    } else if (!has_file(ctx, class, file.path)) {
        /* Never recreate it: a blank disk would hide the loss, and a source may have changed. */
        status_report(ctx->object, is_image ? REASON_IMAGE_LOST : REASON_FILE_LOST,
                      is_image ? "Put the file back, or import the same bytes under another name."
                               : "Put the file back. While a guest still runs on a disk, a "
                                 "VirtualDiskSnapshot can rescue its data.",
                      "its file %s is gone", file.path);
    } else if (file.base_path && !g_file_test(file.base_path, G_FILE_TEST_EXISTS)) {
        status_report(ctx->object, REASON_IMAGE_LOST,
                      "Put the file back, or import the same image again.",
                      "the file %s of its base image is gone", file.base_path);
    } else {
        status_report(ctx->object, REASON_READY, NULL, "ready for use");
        return;
    }
    task_requeue_after(ctx->task, LOST_CHECK_INTERVAL_S);
}
