/* Grows disks. The new size is committed as `targetCapacity` before the file is touched. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/host/driver.h"
#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"

typedef struct {
    Disk disk;
    const Driver *driver;
    char *machine_uid; /* NULL if no running guest uses the disk. */
    gint64 bytes_after;
} ResizeJobData;

static gboolean grow_online(const ResizeJobData *resize, GError **error)
{
    g_autoptr(virConnect) connection = driver_open(resize->driver, error);
    return connection &&
           resize->driver->grow_disk(connection, resize->machine_uid, resize->disk.path,
                                     resize->disk.size_bytes, error);
}

static gboolean grow(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    ResizeJobData *resize = data;
    gboolean has_grown =
        disk_check_free_space(&resize->disk, error) &&
        (resize->machine_uid ? grow_online(resize, error) : disk_grow(&resize->disk, error)) &&
        disk_preallocate(&resize->disk, error);
    resize->bytes_after = disk_read_size(&resize->disk);
    return has_grown;
}

static void resize_free(gpointer data)
{
    ResizeJobData *resize = data;
    disk_clear(&resize->disk);
    g_free(resize->machine_uid);
    g_free(resize);
}

static const JobType resize_job = { POOL_RESIZE, grow, resize_free };

gint64 disk_min_bytes(const Volume *disk)
{
    const VolumeStatus *status = &OR_EMPTY(disk)->status;
    return MAX(quantity_bytes(status->capacity), quantity_bytes(status->target_capacity));
}

static void handle_result(ReconcileContext *ctx, const Job *finished)
{
    const ResizeJobData *resize = finished->data;
    if (finished->error) {
        backoff_fail(&ctx->task->backoff, finished->error->message);
    } else {
        backoff_reset(&ctx->task->backoff);
        text_take(&ctx->volume->status.capacity, quantity_format(resize->disk.size_bytes));
    }
    /* If a failed resize changed nothing, the user may revert the size in the spec. */
    if (!finished->error || resize->bytes_after == volume_bytes(ctx->volume))
        text_set(&ctx->volume->status.target_capacity, NULL);
}

static void start_resize(ReconcileContext *ctx, gint64 bytes)
{
    const Vm *vm = disk_find_writer(ctx->runtime, ctx->volume);
    gboolean is_running = vm && typed_is_set(&vm->status.run);
    if ((is_running && !vm->status.run.confirmed) || disk_find_reader(ctx->runtime, ctx->volume) ||
        !reconcile_may_act(ctx))
        return;
    const Config *config = ctx->runtime->config;
    ResizeJobData *resize = g_new(ResizeJobData, 1);
    *resize = (ResizeJobData){ volume_file(config, ctx->volume), ctx->runtime->driver,
                               is_running ? g_strdup(object_uid(vm)) : NULL };
    resize->disk.size_bytes = bytes;
    text_take(&ctx->volume->status.target_capacity, quantity_format(bytes));
    task_start_job(ctx->task, &resize_job, resize);
}

void disk_sync_size(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (task->finished && task->finished->type == &resize_job)
        handle_result(ctx, task->finished);

    gint64 bytes =
        MAX(quantity_round_up(quantity_bytes(ctx->volume->spec.persistent_volume_claim.size), MIB),
            disk_min_bytes(ctx->volume));
    if (bytes == quantity_bytes(ctx->volume->status.capacity)) {
        condition_remove(ctx->object, "Resizing");
        return;
    }

    start_resize(ctx, bytes);
    g_autofree char *size = quantity_format(bytes);

    if (task->backoff.cause)
        reconcile_report_retry(ctx, REASON_RESIZE_FAILED, &task->backoff);
    else
        status_report(ctx->object, REASON_RESIZING, NULL, "it %s to %s",
                      object_is_paused(ctx->object) ? "is paused, and is waiting to grow"
                                                    : "is growing",
                      size);
    condition_set_from_summary(ctx->object, "Resizing", TRUE);
    /* qemu-img locks the file, so a VM must wait for the resize before it starts. */
    if (task->job && task->job->type == &resize_job &&
        !((ResizeJobData *)task->job->data)->machine_uid)
        condition_set_from_summary(ctx->object, "Ready", FALSE);
}

static gboolean check_size(const Runtime *runtime, const Volume *disk, const char *size,
                           GError **error)
{
    const StorageClass *class = storage_class_of(runtime->store, disk);
    gint64 bytes = disk_capacity(quantity_bytes(size), 0, error);
    if (!bytes || bytes == disk_min_bytes(disk))
        return bytes != 0;

    g_autofree char *current = quantity_format(disk_min_bytes(disk));
    if (bytes < disk_min_bytes(disk))
        return fail(error, ERROR_INVALID,
                    "%s is less than the disk's %s, and shrinking would cut its data; keep %s",
                    size, current, current);
    if (class && !class->allow_volume_expansion)
        return fail(error, ERROR_INVALID,
                    "the disk cannot grow while storageclass/%s has allowVolumeExpansion: false",
                    object_name(class));
    return storage_class_check_capacity(class, bytes, error);
}

void disk_check_size(const Runtime *runtime, const Volume *before, const Volume *after,
                     Problems *problems)
{
    const char *size = after->spec.persistent_volume_claim.size;
    g_autoptr(GError) error = NULL;
    if (size && !text_equal(size, before->spec.persistent_volume_claim.size) &&
        !check_size(runtime, before, size, &error))
        problems_add(problems, SEVERITY_ERROR, "spec.persistentVolumeClaim.size", "%s",
                     error->message);
}
