#include "agent/controllers/storage/volume.h"

#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"
#include "api/quantity.h"
#include "base/error.h"

enum {
    LOST_CHECK_INTERVAL_S = 30,
};

gboolean volume_is_image(const json_t *volume)
{
    return kind_is_image(object_kind(volume)->id);
}

gboolean volume_is_planned(const json_t *status)
{
    return json_at(status, "capacity") != NULL;
}

gboolean volume_is_provisioned(const json_t *status)
{
    return json_is_true(json_at(status, "provisioned"));
}

gint64 volume_bytes(const json_t *status)
{
    return quantity_bytes(
        json_text_at(status, volume_is_planned(status) ? "capacity" : "size.unpackedBytes"));
}

const char *volume_cache_id(const json_t *volume, const json_t *status)
{
    return json_text_at(status, volume_is_image(volume) ? "cache.id" : "base.id");
}

const char *volume_cache_format(const json_t *volume, const json_t *status)
{
    return json_text_at(status, volume_is_image(volume) ? "cache.format" : "base.format");
}

Disk volume_file(const Config *config, const json_t *volume, const json_t *status)
{
    const char *id = volume_cache_id(volume, status);
    char *cached = id ? config_cache_path(config, id) : NULL;
    const char *cached_format = g_intern_string(volume_cache_format(volume, status));
    if (volume_is_image(volume))
        return (Disk){ cached, cached_format, volume_bytes(status) };

    const char *dir = config_disk_dir(config, json_text_at(status, "folder"));
    const char *format = g_intern_string(json_text_at(status, "format"));
    return (Disk){
        .path = dir && format ? g_strdup_printf("%s/%s.%s", dir, object_uid(volume), format) : NULL,
        .format = format,
        .size_bytes = volume_bytes(status),
        .preallocated = json_is_true(json_at(status, "preallocated")),
        .base_path = cached,
        .base_format = cached_format,
    };
}

char *volume_cache_target(const char *id)
{
    return g_strconcat("cache/", id, NULL);
}

gboolean volume_cache_is_being_removed(const Agent *agent, const char *id)
{
    g_autofree char *target = volume_cache_target(id);
    return json_at(first_holder(agent, target), "status.collects") != NULL;
}

void volume_link(const json_t *volume, Links *links)
{
    json_t *status = json_at(volume, "status");
    const char *id = volume_cache_id(volume, status);
    const char *class = json_text_at(status, "storageClassName");
    if (id)
        links_add(links, LINK_HOLDS, volume_cache_target(id));
    if (class)
        links_add(links, volume_is_planned(status) ? LINK_HOLDS : LINK_FOLLOWS,
                  object_key_for(KIND_STORAGE_CLASS, NULL, class));
    source_link(volume, links);
}

json_t *volume_find_class(ReconcileContext *ctx)
{
    const char *name = json_text_at(ctx->status, "storageClassName");
    json_t *class = reconcile_find(ctx, KIND_STORAGE_CLASS, name);
    if (condition_is_true(json_at(class, "status"), "Ready") &&
        (volume_is_planned(ctx->status) || !object_is_deleting(class))) {
        condition_set(ctx->status, "StorageClassReady", TRUE, "StorageClassReady", NULL);
        return class;
    }
    reconcile_wait_for(ctx, "StorageClassNotReady", KIND_STORAGE_CLASS, name);
    condition_set_from_summary(ctx->status, "StorageClassReady", FALSE);
    return NULL;
}

static gboolean probe_file(gpointer path, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    return access(path, F_OK) == 0 || fail_errno(error, "cannot find the file");
}

/* A shared directory may hang, so a worker probes it and this returns the last result. */
static gboolean has_file(ReconcileContext *ctx, const json_t *class, const char *path)
{
    static const JobType probe_job = { POOL_PROBE, probe_file, g_free };
    Task *task = ctx->task;
    if (!storage_class_is_shared(class))
        return g_file_test(path, G_FILE_TEST_EXISTS);
    if (task->finished && task->finished->type == &probe_job)
        json_put(ctx->status, "missing", task->finished->error ? json_true() : NULL);
    else if (!task->finished && !task->job)
        task_start_job(task, &probe_job, g_strdup(path));
    return !json_at(ctx->status, "missing");
}

gboolean volume_check_file(const Agent *agent, const json_t *volume, GError **error)
{
    json_t *status = json_at(volume, "status");
    json_t *class = storage_class_of(agent->store, status);
    g_auto(Disk) file = volume_file(agent->config, volume, status);
    gboolean exists = storage_class_is_shared(class)
                          ? !json_text_is(status, "phase", "PVCLost")
                          : file.path && g_file_test(file.path, G_FILE_TEST_EXISTS);
    if (exists && (!file.base_path || g_file_test(file.base_path, G_FILE_TEST_EXISTS)))
        return TRUE;
    g_autofree char *key = object_key(volume), *label = object_label(volume);
    if (condition_is_true(status, "Ready"))
        work_queue_add(agent->queue, key);
    return fail(error, ERROR_NOT_FOUND, "a file of %s is gone", label);
}

void volume_report(ReconcileContext *ctx, const char *lost_phase)
{
    gboolean is_image = volume_is_image(ctx->object);
    g_auto(Disk) file = volume_file(ctx->agent->config, ctx->object, ctx->status);
    json_t *class = is_image ? NULL : volume_find_class(ctx);
    if (!is_image && !class) {
        json_put_text(ctx->status, "phase", lost_phase);
    } else if (!file.path) {
        status_report(ctx->status, lost_phase, "FolderNotConfigured", NULL,
                      "its directory is not in the agent's configuration");
    } else if (!has_file(ctx, class, file.path)) {
        /* Never recreate it: a blank disk would hide the loss, and a source may have changed. */
        status_report(ctx->status, lost_phase, is_image ? "ImageLost" : "FileLost",
                      is_image ? "Put the file back, or import the same bytes under another name."
                               : "Put the file back. While a guest still runs on a disk, a "
                                 "VirtualDiskSnapshot can rescue its data.",
                      "its file %s is gone", file.path);
    } else if (file.base_path && !g_file_test(file.base_path, G_FILE_TEST_EXISTS)) {
        status_report(ctx->status, lost_phase, "ImageLost",
                      "Put the file back, or import the same image again.",
                      "the file %s of its base image is gone", file.base_path);
    } else {
        status_report(ctx->status, "Ready", "Ready", NULL, "ready for use");
        return;
    }
    task_requeue_after(ctx->task, LOST_CHECK_INTERVAL_S);
}
