#include "agent/host/gpu_pool.h"

#include "agent/host/driver.h"
#include "agent/host/gpu_claims.h"
#include "agent/host/indexes.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/enqueue.h"
#include "agent/runtime/events.h"
#include "agent/runtime/reconcile.h"

enum {
    POLL_INTERVAL_S = 5,
    MAX_REASON_BYTES = 1000,
};

typedef struct {
    const Config *config;
    const Driver *driver;
    GpuScan *scan;
} ScanJobData;

static void scan_job_data_free(gpointer data)
{
    g_clear_pointer(&((ScanJobData *)data)->scan, gpu_scan_free);
    g_free(data);
}

static gboolean run_scan(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    ScanJobData *job_data = data;
    GpuScan *scan = job_data->scan = gpu_scan_new(job_data->config);
    if (!scan->any_usable) {
        scan->hostdevs = g_ptr_array_new();
        return TRUE;
    }
    g_autoptr(virConnect) connection = driver_open(job_data->driver, error);
    scan->hostdevs = connection ? job_data->driver->list_hostdevs(connection, error) : NULL;
    return scan->hostdevs != NULL;
}

GPtrArray *gpu_pool_claimants(const GpuPool *pool)
{
    GPtrArray *objects = list_indexed(pool->runtime, GPU_CLAIMS_INDEX);
    g_ptr_array_extend_and_steal(objects,
                                 store_list(pool->runtime->store, KIND_GPU_QUARANTINE, NULL));
    return objects;
}

static void on_scanned(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    GpuPool *pool = owner;
    g_clear_pointer(&pool->scan, gpu_scan_free);
    pool->scan = g_steal_pointer(&((ScanJobData *)job->data)->scan);
    if (gpu_scan_found_users(pool->scan)) {
        g_autoptr(GPtrArray) machines = store_list(pool->runtime->store, KIND_VM, NULL);
        gpu_scan_drop_own(pool->scan, machines);
    }
    pool->scanned_us = g_get_monotonic_time();
    pool->scanning = FALSE;
    if (pool->outdated)
        gpu_pool_rescan(pool);
    enqueue_followers_by_priority(pool->runtime, GPU_POOL_TARGET);
}

void gpu_pool_rescan(GpuPool *pool)
{
    static const JobType scan_job = { POOL_LIBVIRT, run_scan, scan_job_data_free };
    pool->outdated = pool->scanning;
    if (pool->scanning)
        return;
    pool->scanning = TRUE;
    ScanJobData *job_data = g_new(ScanJobData, 1);
    *job_data = (ScanJobData){ pool->runtime->config, pool->runtime->driver };
    workers_submit(pool->runtime->workers, job_new(&scan_job, job_data, on_scanned, pool));
}

static void on_udev_event(gpointer pool)
{
    gpu_pool_rescan(pool);
}

GpuPool *gpu_pool_new(Runtime *runtime, const char *boot_id)
{
    GpuPool *pool = g_new(GpuPool, 1);
    g_autoptr(GError) error = NULL;
    *pool = (GpuPool){ runtime, boot_id, .monitor = pci_monitor_new(on_udev_event, pool, &error) };
    if (error)
        g_warning("added or removed GPUs will not be noticed: %s", error->message);
    gpu_pool_rescan(pool);
    return pool;
}

void gpu_pool_free(GpuPool *pool)
{
    g_clear_pointer(&pool->monitor, pci_monitor_free);
    g_clear_pointer(&pool->scan, gpu_scan_free);
    g_free(pool);
}

void gpu_pool_notice_domains(GpuPool *pool)
{
    if (pool->scanning || pool->scan->any_usable)
        gpu_pool_rescan(pool);
}

static gboolean claims_differ(const Vm *before, const Vm *after)
{
    const VmStatus *old = &OR_EMPTY(before)->status, *new = &OR_EMPTY(after)->status;
    g_autoptr(TextList) held_before = gpu_claims_held(old);
    g_autoptr(TextList) held_after = gpu_claims_held(new);
    return !typed_equal(held_before, held_after) ||
           !typed_equal(&old->nominated_gpus, &new->nominated_gpus);
}

void gpu_pool_notice_change(Runtime *runtime, const Object *before, const Object *after)
{
    KindId kind = object_kind(after ? after : before)->id;
    if (kind == KIND_GPU_QUARANTINE ||
        (kind == KIND_VM && claims_differ(as_vm(before), as_vm(after))))
        enqueue_followers_by_priority(runtime, GPU_POOL_TARGET);
}

gboolean gpu_pool_is_current(const GpuPool *pool)
{
    return !pool->scanning && pool->scan->hostdevs;
}

void gpu_pool_poll(GpuPool *pool, Task *task)
{
    if (pool->scanning || (pool->scan->hostdevs && !g_hash_table_size(pool->scan->processes)))
        return;
    if (g_get_monotonic_time() - pool->scanned_us >= POLL_INTERVAL_S * G_USEC_PER_SEC)
        gpu_pool_rescan(pool);
    else
        task_requeue_after(task, POLL_INTERVAL_S);
}

GpuUses *gpu_pool_uses(const GpuPool *pool)
{
    g_autoptr(GPtrArray) objects = gpu_pool_claimants(pool);
    return gpu_scan_uses(pool->scan, pool->runtime->config, objects);
}

VfioBinding *gpu_pool_begin_binding(const GpuPool *pool)
{
    const Config *config = pool->runtime->config;
    g_autofree char *dir = config_gpu_dir(config);
    return vfio_binding_new(dir, pool->boot_id, config->vfio_timeout_s);
}

static void quarantine_function(gpointer address, gpointer reason, gpointer runtime)
{
    g_autofree char *name = g_strdelimit(g_strdup(address), ":", '-');
    g_autofree char *text = g_utf8_make_valid(reason, (gssize)strnlen(reason, MAX_REASON_BYTES));
    g_autoptr(GpuQuarantine) quarantine =
        as_gpu_quarantine(object_new(KIND_GPU_QUARANTINE, NULL, name));
    g_autoptr(Problems) problems = problems_new();
    typed_set(&quarantine->spec, &(GpuQuarantineSpec){ .address = address, .reason = text });
    if (!admit_create(runtime, quarantine, problems, NULL))
        return;
    store_put(((Runtime *)runtime)->store, quarantine);
    events_record(runtime, quarantine, TRUE, "SetAside", text);
}

void gpu_pool_end_binding(GpuPool *pool, const VfioBinding *binding)
{
    g_hash_table_foreach(binding->faults, quarantine_function, pool->runtime);
    gpu_pool_rescan(pool);
}
