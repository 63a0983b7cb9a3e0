#include "agent/controllers/vm/jobs.h"

#include "agent/controllers/vm/autoscale.h"
#include "base/file.h"

static gboolean prepare_start(virConnect *connection, gpointer data, GError **error)
{
    const MachineJob *job = data;
    DeviceStep step = { job->step, job->driver, connection, job->dir, job->plan };
    return dir_create(job->dir, error) && devices_prepare(&job->devices, &step, error);
}

static gboolean release_devices(virConnect *connection, const MachineJob *job, GError **error)
{
    DeviceStep step = { job->step, job->driver, connection, job->dir, job->plan };
    return devices_release(&job->devices, &step, error);
}

static gboolean take_step(virConnect *connection, MachineJob *job, GError **error)
{
    const Driver *driver = job->driver;
    switch (job->step) {
    case POWER_START:
        return driver->start(connection, job->plan, prepare_start, job, error);
    case POWER_ASK_TO_STOP:
        return driver->press_power_button(connection, job->uuid, error);
    case POWER_FORCE_OFF:
        return driver->destroy(connection, job->uuid, error);
    case POWER_RESUME:
        return driver->resume(connection, job->uuid, error);
    case POWER_RESIZE:
        return driver->resize(connection, job->plan, error);
    case POWER_PLUG:
        return driver->plug_disks(connection, job->plan, error);
    case POWER_UNPLUG:
        return driver->unplug_disks(connection, job->plan, error);
    case POWER_UNDEFINE:
        return driver->undefine(connection, job->uuid, error);
    case POWER_RETURN_GPUS:
        /* Undefine first: the definition names the GPUs, and `virsh start` must not use it. */
        return driver->undefine(connection, job->uuid, error) &&
               release_devices(connection, job, error);
    case POWER_REMOVE:
        return driver->destroy(connection, job->uuid, error) &&
               driver->undefine(connection, job->uuid, error) &&
               release_devices(connection, job, error) && dir_remove(job->dir, error);
    default:
        if (job->guest_agent_is_new)
            driver->online_memory(connection, job->uuid);
        return TRUE;
    }
}

static gboolean run_job(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    MachineJob *job = data;
    const Driver *driver = job->driver;
    for (char **path = job->needed_files; path && *path && !job->lost_file; path++)
        if (!g_file_test(*path, G_FILE_TEST_EXISTS))
            job->lost_file = *path;
    g_autoptr(virConnect) connection = job->step == POWER_WAIT
                                           ? driver->open_per_thread(driver->uri, error)
                                           : driver_open(driver, error);
    if (!connection)
        return FALSE;
    gboolean succeeded = take_step(connection, job, error);
    if (job->step == POWER_REMOVE)
        return succeeded;
    DomainQuery query = { job->lookup_mac, job->domain_name, job->measures_cpu };
    job->observed =
        driver->read_info(connection, job->uuid, &query, &job->info, succeeded ? error : NULL);
    if (!job->observed)
        driver->drop_per_thread();
    if (job->step == POWER_START && !succeeded && job->observed && job->info.state == DOMAIN_OFF)
        release_devices(connection, job, NULL);
    return succeeded && job->observed;
}

static void machine_job_free(gpointer data)
{
    MachineJob *job = data;
    g_free(job->uuid);
    g_free(job->domain_name);
    g_free(job->dir);
    typed_free(job->settings);
    object_unref(job->attachment);
    g_free(job->lookup_mac);
    g_clear_pointer(&job->plan, plan_free);
    devices_free_step(&job->devices);
    g_strfreev(job->needed_files);
    domain_info_clear(&job->info);
    g_free(job);
}

MachineJob *machine_new_job(Machine *machine, PowerStep step)
{
    const Config *config = machine->ctx->runtime->config;
    const char *uuid = object_uid(machine->vm);
    MachineJob *job = g_new(MachineJob, 1);
    *job = (MachineJob){
        .step = step,
        .driver = machine->ctx->runtime->driver,
        .uuid = g_strdup(uuid),
        .dir = config_machine_dir(config, uuid),
        .lookup_mac =
            machine->status->reserved_address ? NULL : g_strdup(machine->status->mac_address),
        .domain_name = plan_domain_name(machine->vm),
        .measures_cpu = machine_is_autoscaled(machine),
    };
    if (step == POWER_WAIT && !object_is_paused(machine->vm)) {
        job->guest_agent_is_new = typed_is_set(&machine->status->run) &&
                                  (!machine->cache->has_info ||
                                   machine->cache->events & DOMAIN_EVENT_GUEST_AGENT_CONNECTED);
        machine->cache->events &= ~DOMAIN_EVENT_GUEST_AGENT_CONNECTED;
    }
    machine->cache->stale = FALSE;
    return job;
}

void machine_job_start(Task *task, MachineJob *job)
{
    static const JobType start = { POOL_START, run_job, machine_job_free };
    static const JobType resize = { POOL_RESIZE, run_job, machine_job_free };
    static const JobType other = { POOL_LIBVIRT, run_job, machine_job_free };
    static const JobType with_gpus = { POOL_GPU, run_job, machine_job_free };
    static const JobType with_files = { POOL_PROBE, run_job, machine_job_free };
    task_start_job(task,
                   job->devices.binds_vfio    ? &with_gpus
                   : job->step == POWER_START ? &start
                   : job->needed_files        ? &with_files
                   : job->plan                ? &resize
                                              : &other,
                   job);
}
