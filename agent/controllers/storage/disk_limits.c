/* A disk has the limits of its class, also when they change under a running guest. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_users.h"
#include "api/quantity.h"
#include "vm/libvirt/storage.h"

typedef struct {
    const char *uri;
    char *machine_uid;
    Disk disk;
    DiskLimits limits;
} Tuning;

static gboolean tune(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Tuning *tuning = data;
    g_autoptr(virConnect) connection = connection_open(tuning->uri, error);
    return connection && domain_limit_disk(connection, tuning->machine_uid, tuning->disk.path,
                                           tuning->limits, error);
}

static void tuning_free(gpointer data)
{
    Tuning *tuning = data;
    g_free(tuning->machine_uid);
    disk_clear(&tuning->disk);
    g_free(tuning);
}

static const JobType tuning_job = { POOL_RESIZE, tune, tuning_free };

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
    if (task->finished && task->finished->type == &tuning_job) {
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
        Tuning *tuning = g_new(Tuning, 1);
        *tuning = (Tuning){ config->libvirt_uri, g_strdup(object_uid(vm)),
                            volume_file(config, ctx->object, ctx->status),
                            disk_read_limits(ctx->status) };
        task_start_job(task, &tuning_job, tuning);
    } else if (task->backoff.cause) {
        reconcile_report_retry(ctx, "Ready", "LimitsNotApplied", &task->backoff);
    }
}
