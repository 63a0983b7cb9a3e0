/* Keeps a disk's I/O limits equal to those of its storage class, even while a guest is running. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/host/driver.h"
#include "api/quantity.h"

typedef struct {
    const Driver *driver;
    char *machine_uid;
    Disk disk;
    DiskLimits limits;
} LimitsJobData;

static gboolean apply_limits(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    LimitsJobData *update = data;
    g_autoptr(virConnect) connection = driver_open(update->driver, error);
    return connection && update->driver->limit_disk(connection, update->machine_uid,
                                                    update->disk.path, update->limits, error);
}

static void limits_job_free(gpointer data)
{
    LimitsJobData *update = data;
    g_free(update->machine_uid);
    disk_clear(&update->disk);
    g_free(update);
}

static const JobType limits_job = { POOL_RESIZE, apply_limits, limits_job_free };

DiskLimits disk_read_limits(const Volume *disk)
{
    const IoLimits *limits = &OR_EMPTY(disk)->status.limits;
    return (DiskLimits){ quantity_bytes(limits->iops), quantity_bytes(limits->throughput) };
}

static void copy_limits(ReconcileContext *ctx)
{
    const StorageClass *class = OR_EMPTY(storage_class_of(ctx->runtime->store, ctx->volume));
    const IoLimits wanted = { .iops = class->parameters.iops,
                              .throughput = class->parameters.throughput };
    VolumeStatus *status = &ctx->volume->status;
    if (typed_equal(&status->limits, &wanted))
        return;
    typed_set(&status->limits, &wanted);
    status->limits_pending = TRUE;
}

void disk_sync_limits(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (task->finished && task->finished->type == &limits_job) {
        if (task->finished->error) {
            backoff_fail(&task->backoff, task->finished->error->message);
        } else {
            backoff_reset(&task->backoff);
            ctx->volume->status.limits_pending = FALSE;
        }
    }
    if (!task->job)
        copy_limits(ctx);
    if (!ctx->volume->status.limits_pending)
        return;

    const Vm *vm = disk_find_writer(ctx->runtime, ctx->volume);
    if (!vm || !typed_is_set(&vm->status.run)) {
        backoff_reset(&task->backoff);
        ctx->volume->status.limits_pending = FALSE;
    } else if (vm->status.run.confirmed && reconcile_may_act(ctx)) {
        const Config *config = ctx->runtime->config;
        LimitsJobData *update = g_new(LimitsJobData, 1);
        *update =
            (LimitsJobData){ ctx->runtime->driver, g_strdup(object_uid(vm)),
                             volume_file(config, ctx->volume), disk_read_limits(ctx->volume) };
        task_start_job(task, &limits_job, update);
    } else if (task->backoff.cause) {
        reconcile_report_retry(ctx, REASON_LIMITS_NOT_APPLIED, &task->backoff);
    }
}
