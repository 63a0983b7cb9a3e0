/* The size is recorded as `targetCapacity` first, and from then on the disk may have it. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/storage_class.h"
#include "api/quantity.h"
#include "base/error.h"
#include "vm/libvirt/storage.h"

typedef struct {
    Disk disk;
    const char *uri;
    char *machine_uid; /* NULL if no guest runs on it. */
    gint64 bytes_after;
} Growth;

static gboolean grow_under_guest(const Growth *growth, GError **error)
{
    g_autoptr(virConnect) connection = connection_open(growth->uri, error);
    return connection && domain_grow_disk(connection, growth->machine_uid, growth->disk.path,
                                          growth->disk.size_bytes, error);
}

static gboolean grow(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Growth *growth = data;
    gboolean has_grown =
        disk_check_free_space(&growth->disk, error) &&
        (growth->machine_uid ? grow_under_guest(growth, error) : disk_grow(&growth->disk, error)) &&
        disk_preallocate(&growth->disk, error);
    growth->bytes_after = disk_read_size(&growth->disk);
    return has_grown;
}

static void growth_free(gpointer data)
{
    Growth *growth = data;
    disk_clear(&growth->disk);
    g_free(growth->machine_uid);
    g_free(growth);
}

static const JobType growth_job = { POOL_RESIZE, grow, growth_free };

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

static void take_result(ReconcileContext *ctx, const Job *finished)
{
    const Growth *growth = finished->data;
    if (finished->error) {
        backoff_fail(&ctx->task->backoff, finished->error->message);
    } else {
        backoff_reset(&ctx->task->backoff);
        put_size(ctx->status, "capacity", growth->disk.size_bytes);
    }
    /* After a failure that has changed nothing, the size can be taken back. */
    if (!finished->error || growth->bytes_after == volume_bytes(ctx->status))
        json_put(ctx->status, "targetCapacity", NULL);
}

static void start(ReconcileContext *ctx, gint64 bytes)
{
    json_t *vm = disk_find_writer(ctx->agent, ctx->object), *run = json_at(vm, "status.run");
    if ((run && !json_at(run, "confirmed")) || disk_find_reader(ctx->agent, ctx->object) ||
        !reconcile_may_act(ctx))
        return;
    const Config *config = ctx->agent->config;
    Growth *growth = g_new(Growth, 1);
    *growth = (Growth){ volume_file(config, ctx->object, ctx->status), config->libvirt_uri,
                        run ? g_strdup(object_uid(vm)) : NULL };
    growth->disk.size_bytes = bytes;
    put_size(ctx->status, "targetCapacity", bytes);
    task_start_job(ctx->task, &growth_job, growth);
}

void disk_sync_size(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (task->finished && task->finished->type == &growth_job)
        take_result(ctx, task->finished);

    gint64 bytes = MAX(quantity_round_up(quantity_bytes(json_text_at(ctx->object, DISK_SIZE)), MIB),
                       disk_min_bytes(ctx->status));
    if (bytes == quantity_bytes(json_text_at(ctx->status, "capacity"))) {
        condition_remove(ctx->status, "Resizing");
        return;
    }

    start(ctx, bytes);
    g_autofree char *size = quantity_format(bytes);

    if (task->backoff.cause)
        reconcile_report_retry(ctx, "Resizing", "ResizeFailed", &task->backoff);
    else
        status_report(ctx->status, "Resizing", "Resizing", NULL, "it %s to %s",
                      object_is_paused(ctx->object) ? "is paused, or would grow" : "grows", size);
    condition_set_from_summary(ctx->status, "Resizing", TRUE);
    /* qemu-img locks the file, so a start has to wait for it. */
    if (task->job && task->job->type == &growth_job && !((Growth *)task->job->data)->machine_uid)
        condition_set_from_summary(ctx->status, "Ready", FALSE);
}

static gboolean check_size(const Agent *agent, const json_t *status, const char *size,
                           GError **error)
{
    json_t *class = storage_class_of(agent->store, status);
    gint64 bytes = disk_capacity(quantity_bytes(size), 0, error);
    if (!bytes || bytes == disk_min_bytes(status))
        return bytes != 0;

    g_autofree char *present = quantity_format(disk_min_bytes(status));
    if (bytes < disk_min_bytes(status))
        return fail(error, ERROR_INVALID,
                    "%s is less than the disk's %s, and shrinking would cut its data; keep %s",
                    size, present, present);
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
