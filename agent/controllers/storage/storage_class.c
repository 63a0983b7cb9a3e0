#include "agent/controllers/storage/storage_class.h"

#include "agent/controllers/storage/reconcilers.h"
#include "agent/runtime/reconcile.h"
#include "api/quantity.h"
#include "base/error.h"
#include "disks/dir.h"
#include "model/storage_class.h"

enum {
    /* A mount enqueues the class, but manually creating the directory or its marker does not. */
    UNAVAILABLE_CHECK_INTERVAL_S = 5,
    MAX_MEASUREMENT_AGE_S = 5,
};

typedef struct {
    gint64 available_bytes;
    gint64 time_us;
} Measurement;

const char *storage_class_default_name(const Store *store)
{
    g_autoptr(GPtrArray) classes = store_list(store, KIND_STORAGE_CLASS, NULL);
    const StorageClass *class = storage_class_default(classes);
    return class ? object_name(class) : BUILTIN_STORAGE_CLASS;
}

const StorageClass *storage_class_of(const Store *store, const Volume *volume)
{
    const char *name = OR_EMPTY(volume)->status.storage_class_name;
    return name ? as_storage_class(store_find(store, KIND_STORAGE_CLASS, NULL, name)) : NULL;
}

gboolean storage_class_is_shared(const StorageClass *class)
{
    return class && class->parameters.shared == STORAGE_SHARED_TRUE;
}

gboolean storage_class_preallocates(const StorageClass *class)
{
    return class && class->parameters.provisioning == STORAGE_PROVISIONING_PREALLOCATED;
}

/* Other hosts that mount a shared directory cannot see this host's image cache. */
gboolean storage_class_allows_overlays(const StorageClass *class)
{
    return OR_EMPTY(class)->parameters.format != STORAGE_FORMAT_RAW &&
           !storage_class_preallocates(class) && !storage_class_is_shared(class);
}

gboolean storage_class_check_capacity(const StorageClass *class, gint64 bytes, GError **error)
{
    gint64 capacity = quantity_bytes(OR_EMPTY(class)->status.capacity);
    if (!capacity || bytes <= capacity)
        return TRUE;
    g_autofree char *size = quantity_format(bytes), *total = quantity_format_roughly(capacity);
    return fail(error, ERROR_INVALID,
                "%s is more than the whole capacity of storageclass/%s, which is %s, and a disk "
                "cannot shrink; choose a smaller size",
                size, object_name(class), total);
}

gboolean storage_class_measure(const Runtime *runtime, const StorageClass *class,
                               gint64 *available_bytes, GError **error)
{
    const char *dir = config_disk_dir(runtime->config, OR_EMPTY(class)->parameters.folder);
    if (dir && !storage_class_is_shared(class)) {
        *available_bytes = dir_file_system(dir).available_bytes;
        return TRUE;
    }
    g_autofree char *key = object_key(class);
    const Measurement *last = work_queue_add(runtime->queue, key)->cache;
    if (!last ||
        g_get_monotonic_time() - last->time_us > MAX_MEASUREMENT_AGE_S * G_TIME_SPAN_SECOND)
        return fail(error, ERROR_NOT_FOUND, "the free space of storageclass/%s is being measured",
                    object_name(class));
    *available_bytes = last->available_bytes;
    return TRUE;
}

typedef struct {
    const char *dir;
    char *known_dirs;
    gboolean is_outdated;
    FileSystem file_system;
} Probe;

static gboolean probe_dir(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Probe *probe = data;
    probe->file_system = dir_file_system(probe->dir);
    return dir_adopt(probe->dir, probe->known_dirs, error);
}

static void probe_free(gpointer data)
{
    Probe *probe = data;
    g_free(probe->known_dirs);
    g_free(probe);
}

static const JobType probe_job = { POOL_PROBE, probe_dir, probe_free };

static void report_unavailable(ReconcileContext *ctx, const char *dir, const GError *error)
{
    g_autofree char *remount = g_strdup_printf(
        "Mount it again. If that is the right file system, run: touch %s/" DIR_MARKER, dir);
    gboolean was_there = error_is(error, ERROR_NOT_FOUND);
    status_report(ctx->object, was_there ? REASON_MOUNT_GONE : REASON_FOLDER_NOT_READY,
                  was_there ? remount : "Create the directory, or mount its file system.", "%s",
                  error->message);
    condition_set_from_summary(ctx->object, "Ready", FALSE);
    task_requeue_after(ctx->task, UNAVAILABLE_CHECK_INTERVAL_S);
}

static void report_available(ReconcileContext *ctx, FileSystem file_system)
{
    StorageClassStatus *status = &ctx->storage_class->status;
    text_take(&status->capacity, quantity_format(file_system.bytes / MIB * MIB));
    optional_set(status, device, (gint64)file_system.device);
    reconcile_report_ready(ctx);

    Task *task = ctx->task;
    task_drop_cache(task);
    task->cache = g_memdup2(&(Measurement){ file_system.available_bytes, g_get_monotonic_time() },
                            sizeof(Measurement));
    task->free_cache = g_free;
}

static void reconcile_storage_class(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    const char *name = ctx->storage_class->parameters.folder;
    const char *dir = config_disk_dir(ctx->runtime->config, name);
    text_set(&ctx->storage_class->status.path, dir);
    if (!dir) {
        g_autofree char *tip = g_strdup_printf(
            "Add %s=PATH to [" STORAGE_DIRS_GROUP "] there, and reload the agent.", name);
        status_report(ctx->object, REASON_FOLDER_NOT_CONFIGURED, tip,
                      "the agent's configuration has no directory named %s", name);
        condition_set_from_summary(ctx->object, "Ready", FALSE);
        return;
    }

    Probe *last = task->finished ? task->finished->data : NULL;
    if (task->job) {
        ((Probe *)task->job->data)->is_outdated = TRUE;
    } else if (!last || last->is_outdated || last->dir != dir) {
        Probe *probe = g_new(Probe, 1);
        *probe = (Probe){ dir, config_known_dirs_path(ctx->runtime->config) };
        task_start_job(task, &probe_job, probe);
    }
    if (last && last->dir == dir && task->finished->error)
        report_unavailable(ctx, dir, task->finished->error);
    else if (last && last->dir == dir)
        report_available(ctx, last->file_system);
}

const Reconciler storage_class_reconciler = { .reconcile = reconcile_storage_class };
