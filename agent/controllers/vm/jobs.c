#include "agent/controllers/vm/jobs.h"

#include "base/file.h"
#include "cloudinit/seed.h"
#include "net/reservation.h"
#include "vm/libvirt/resize.h"
#include "vm/libvirt/storage.h"

static gboolean prepare_start(virConnect *connection, gpointer data, GError **error)
{
    MachineJob *job = data;
    g_autofree char *path = plan_seed_path(job->dir);
    Seed seed = { job->uuid, job->host_name, job->mac, job->userdata };
    return dir_create(job->dir, error) && (job->keeps_seed || seed_write(&seed, path, error)) &&
           (!job->address ||
            network_reserve(connection, job->network, job->mac, job->address, error)) &&
           (!job->binding || vfio_bind(job->binding, job->functions, error));
}

static gboolean return_gpus(MachineJob *job, GError **error)
{
    return !job->binding ||
           vfio_unbind(job->binding, (const char *const *)job->returnable_gpus, error);
}

static gboolean take_step(virConnect *connection, MachineJob *job, GError **error)
{
    switch (job->step) {
    case POWER_START:
        return domain_start(connection, job->plan, prepare_start, job, error);
    case POWER_ASK_TO_STOP:
        return domain_press_power_button(connection, job->uuid, error);
    case POWER_FORCE_OFF:
        return domain_destroy(connection, job->uuid, error);
    case POWER_RESUME:
        return domain_resume(connection, job->uuid, error);
    case POWER_RESIZE:
        return domain_resize(connection, job->plan, error);
    case POWER_PLUG:
        return domain_plug_disks(connection, job->plan, error);
    case POWER_UNPLUG:
        return domain_unplug_disks(connection, job->plan, error);
    case POWER_UNDEFINE:
        return domain_undefine(connection, job->uuid, error);
    case POWER_RETURN_GPUS:
        /* Undefine first: the definition names the GPUs, and `virsh start` must not use it. */
        return domain_undefine(connection, job->uuid, error) && return_gpus(job, error);
    case POWER_REMOVE:
        return domain_destroy(connection, job->uuid, error) &&
               domain_undefine(connection, job->uuid, error) && return_gpus(job, error) &&
               reservation_release(job->network, job->mac, job->address, error) &&
               dir_remove(job->dir, error);
    default:
        if (job->guest_agent_is_new)
            domain_online_memory(connection, job->uuid);
        return TRUE;
    }
}

static gboolean run_job(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    MachineJob *job = data;
    for (char **path = job->needed_files; path && *path && !job->lost_file; path++)
        if (!g_file_test(*path, G_FILE_TEST_EXISTS))
            job->lost_file = *path;
    g_autoptr(virConnect) connection = job->step == POWER_WAIT
                                           ? connection_open_per_thread(job->uri, error)
                                           : connection_open(job->uri, error);
    if (!connection)
        return FALSE;
    gboolean succeeded = take_step(connection, job, error);
    if (job->step == POWER_REMOVE)
        return succeeded;
    DomainQuery query = { job->address ? NULL : job->mac, job->domain_name, job->measures_cpu };
    job->observed =
        domain_read_info(connection, job->uuid, &query, &job->info, succeeded ? error : NULL);
    if (!job->observed)
        connection_drop_per_thread();
    if (job->step == POWER_START && !succeeded && job->observed && job->info.state == DOMAIN_OFF)
        return_gpus(job, NULL);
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
    g_free(job->mac);
    g_clear_pointer(&job->plan, plan_free);
    g_free(job->host_name);
    g_free(job->address);
    g_clear_pointer(&job->userdata, g_bytes_unref);
    g_clear_pointer(&job->binding, vfio_binding_free);
    g_strfreev(job->returnable_gpus);
    g_strfreev(job->needed_files);
    g_clear_pointer(&job->functions, g_ptr_array_unref);
    g_clear_pointer(&job->inventory, gpu_inventory_unref);
    domain_info_clear(&job->info);
    g_free(job);
}

void machine_job_start(Task *task, MachineJob *job)
{
    static const JobType start = { POOL_START, run_job, machine_job_free };
    static const JobType resize = { POOL_RESIZE, run_job, machine_job_free };
    static const JobType other = { POOL_LIBVIRT, run_job, machine_job_free };
    static const JobType with_gpus = { POOL_GPU, run_job, machine_job_free };
    static const JobType with_files = { POOL_PROBE, run_job, machine_job_free };
    task_start_job(task,
                   job->binding               ? &with_gpus
                   : job->step == POWER_START ? &start
                   : job->needed_files        ? &with_files
                   : job->plan                ? &resize
                                              : &other,
                   job);
}
