/* Keeps a disk's I/O limits equal to those of its storage class, even while a guest is running. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_users.h"
#include "api/quantity.h"
#include "vm/libvirt/storage.h"

typedef struct {
    const char *uri;
    char *machine_uid;
    Disk disk;
    DiskLimits limits;
} LimitsJobData;

static gboolean apply_limits(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    LimitsJobData *update = data;
    g_autoptr(virConnect) connection = connection_open(update->uri, error);
    return connection && domain_limit_disk(connection, update->machine_uid, update->disk.path,
                                           update->limits, error);
}

static void limits_job_free(gpointer data)
{
    LimitsJobData *update = data;
    g_free(update->machine_uid);
    disk_clear(&update->disk);
    g_free(update);
}

static const JobType limits_job = { POOL_RESIZE, apply_limits, limits_job_free };

DiskLimits disk_read_limits(const json_t *status)
{
    return (DiskLimits){ quantity_bytes(json_text_at(status, "limits.iops")),
                         quantity_bytes(json_text_at(status, "limits.throughput")) };
}

static void copy_limits(ReconcileContext *ctx)
{
    json_t *class =
        reconcile_find(ctx, KIND_STORAGE_CLASS, json_text_at(ctx->status, "storageClassName"));
    g_autoptr(json_t) limits = json_pack("{s:O*, s:O*}", "iops", json_at(class, "parameters.iops"),
                                         "throughput", json_at(class, "parameters.throughput"));
    json_t *wanted = json_object_size(limits) ? limits : NULL;
    if (json_same(wanted, json_at(ctx->status, "limits")))
        return;
    json_put(ctx->status, "limits", json_incref(wanted));
    json_put(ctx->status, "limitsPending", json_true());
}

void disk_sync_limits(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    if (task->finished && task->finished->type == &limits_job) {
        if (task->finished->error) {
            backoff_fail(&task->backoff, task->finished->error->message);
        } else {
            backoff_reset(&task->backoff);
            json_put(ctx->status, "limitsPending", NULL);
        }
    }
    if (!task->job)
        copy_limits(ctx);
    if (!json_at(ctx->status, "limitsPending"))
        return;

    json_t *vm = disk_find_writer(ctx->agent, ctx->object);
    if (!json_at(vm, "status.run")) {
        backoff_reset(&task->backoff);
        json_put(ctx->status, "limitsPending", NULL);
    } else if (json_at(vm, "status.run.confirmed") && reconcile_may_act(ctx)) {
        const Config *config = ctx->agent->config;
        LimitsJobData *update = g_new(LimitsJobData, 1);
        *update = (LimitsJobData){ config->libvirt_uri, g_strdup(object_uid(vm)),
                                   volume_file(config, ctx->object, ctx->status),
                                   disk_read_limits(ctx->status) };
        task_start_job(task, &limits_job, update);
    } else if (task->backoff.cause) {
        reconcile_report_retry(ctx, "Ready", "LimitsNotApplied", &task->backoff);
    }
}
