/* Grows disks. The new size is committed as `targetCapacity` before the file is touched. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/storage_class.h"
#include "api/quantity.h"
#include "base/error.h"
#include "vm/libvirt/storage.h"

typedef struct {
    Disk disk;
    const char *uri;
    char *machine_uid; /* NULL if no running guest uses the disk. */
    gint64 bytes_after;
} ResizeJobData;

static gboolean grow_online(const ResizeJobData *resize, GError **error)
{
    g_autoptr(virConnect) connection = connection_open(resize->uri, error);
    return connection && domain_grow_disk(connection, resize->machine_uid, resize->disk.path,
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

static void put_size(json_t *status, const char *field, gint64 bytes)
{
    g_autofree char *text = quantity_format(bytes);
    json_put_text(status, field, text);
}

gint64 disk_min_bytes(const json_t *status)
{
    return MAX(quantity_bytes(json_text_at(status, "capacity")),
               quantity_bytes(json_text_at(status, "targetCapacity")));
}

static void handle_result(ReconcileContext *ctx, const Job *finished)
{
    const ResizeJobData *resize = finished->data;
    if (finished->error) {
        backoff_fail(&ctx->task->backoff, finished->error->message);
    } else {
        backoff_reset(&ctx->task->backoff);
        put_size(ctx->status, "capacity", resize->disk.size_bytes);
    }
    /* If a failed resize changed nothing, the user may revert the size in the spec. */
    if (!finished->error || resize->bytes_after == volume_bytes(ctx->status))
        json_put(ctx->status, "targetCapacity", NULL);
}

static void start_resize(ReconcileContext *ctx, gint64 bytes)
{
    json_t *vm = disk_find_writer(ctx->agent, ctx->object), *run = json_at(vm, "status.run");
    if ((run && !json_at(run, "confirmed")) || disk_find_reader(ctx->agent, ctx->object) ||
        !reconcile_may_act(ctx))
        return;
    const Config *config = ctx->agent->config;
    ResizeJobData *resize = g_new(ResizeJobData, 1);
    *resize = (ResizeJobData){ volume_file(config, ctx->object, ctx->status), config->libvirt_uri,
                               run ? g_strdup(object_uid(vm)) : NULL };
    resize->disk.size_bytes = bytes;
    put_size(ctx->status, "targetCapacity", bytes);
    task_start_job(ctx->task, &resize_job, resize);
}

void disk_sync_size(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (task->finished && task->finished->type == &resize_job)
        handle_result(ctx, task->finished);

    gint64 bytes = MAX(quantity_round_up(quantity_bytes(json_text_at(ctx->object, DISK_SIZE)), MIB),
                       disk_min_bytes(ctx->status));
    if (bytes == quantity_bytes(json_text_at(ctx->status, "capacity"))) {
        condition_remove(ctx->status, "Resizing");
        return;
    }

    start_resize(ctx, bytes);
    g_autofree char *size = quantity_format(bytes);

    if (task->backoff.cause)
        reconcile_report_retry(ctx, "Resizing", "ResizeFailed", &task->backoff);
    else
        status_report(ctx->status, "Resizing", "Resizing", NULL, "it %s to %s",
                      object_is_paused(ctx->object) ? "is paused, and is waiting to grow"
                                                    : "is growing",
                      size);
    condition_set_from_summary(ctx->status, "Resizing", TRUE);
    /* qemu-img locks the file, so a VM must wait for the resize before it starts. */
    if (task->job && task->job->type == &resize_job &&
        !((ResizeJobData *)task->job->data)->machine_uid)
        condition_set_from_summary(ctx->status, "Ready", FALSE);
}

static gboolean check_size(const Agent *agent, const json_t *status, const char *size,
                           GError **error)
{
    json_t *class = storage_class_of(agent->store, status);
    gint64 bytes = disk_capacity(quantity_bytes(size), 0, error);
    if (!bytes || bytes == disk_min_bytes(status))
        return bytes != 0;

    g_autofree char *current = quantity_format(disk_min_bytes(status));
    if (bytes < disk_min_bytes(status))
        return fail(error, ERROR_INVALID,
                    "%s is less than the disk's %s, and shrinking would cut its data; keep %s",
                    size, current, current);
    if (json_is_false(json_at(class, "allowVolumeExpansion")))
        return fail(error, ERROR_INVALID,
                    "the disk cannot grow while storageclass/%s has allowVolumeExpansion: false",
                    object_name(class));
    return storage_class_check_capacity(class, bytes, error);
}

void disk_check_size(const Agent *agent, const json_t *before, const json_t *after,
                     Problems *problems)
{
    const char *size = json_text_at(after, DISK_SIZE);
    g_autoptr(GError) error = NULL;
    if (size && !json_same_at(before, after, DISK_SIZE) &&
        !check_size(agent, json_at(before, "status"), size, &error))
        problems_add(problems, SEVERITY_ERROR, DISK_SIZE, "%s", error->message);
}
