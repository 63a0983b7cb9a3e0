#include "agent/controllers/vm/files.h"

#include "agent/controllers/vm/devices/disk.h"
#include "agent/controllers/vm/plan.h"

enum {
    LOST_FILE_POLL_S = 10,
};

/* After a change of bootloader, the next start does not use the current firmware files. */
static void add_firmware(GStrvBuilder *paths, const Machine *machine, const Settings *settings)
{
    if (machine->status->firmware.bootloader != settings->bootloader)
        return;
    g_autoptr(MachinePlan) plan = machine_build_plan(machine, settings);
    g_autofree char *nvram = plan_nvram_path(plan->host.dir, plan->bootloader);
    if (plan->loader)
        g_strv_builder_add(paths, plan->loader);
    if (nvram)
        g_strv_builder_add(paths, nvram);
}

GStrv machine_list_needed_files(const Machine *machine, const Settings *settings,
                                const Devices *devices)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    devices_list_files(devices, paths);
    add_firmware(paths, machine, settings);
    return g_strv_builder_end(paths);
}

/* Enqueues the VM's disks and images, so that they also report a file's loss or return. */
static void enqueue_devices(const Machine *machine)
{
    list_foreach (claim, &machine->status->block_device_refs) {
        g_autofree char *key =
            object_key_for(claim->kind->id, object_namespace(machine->vm), claim->name);
        work_queue_add(machine->ctx->runtime->queue, key);
    }
}

void machine_collect_file_check(Machine *machine, const MachineJob *job)
{
    machine->has_checked_files = job->needed_files != NULL;
    if (!job->needed_files || !typed_is_set(&machine->status->run) ||
        g_strcmp0(job->lost_file, machine->status->run.lost_file) == 0)
        return;
    text_set(&machine->status->run.lost_file, job->lost_file);
    enqueue_devices(machine);
}

gboolean machine_has_lost_file(const Vm *vm)
{
    return vm->status.run.lost_file != NULL;
}

gboolean machine_may_be_stopped(Machine *machine)
{
    if (machine->cache->info.state < DOMAIN_RUNNING || machine_is_asked_to_stop(machine))
        return TRUE;
    machine->needs_file_check = !machine->has_checked_files;
    return machine->has_checked_files && !machine_has_lost_file(machine->vm);
}

void machine_sync_files(Machine *machine, const Devices *devices)
{
    gboolean has_lost = machine_has_lost_file(machine->vm);
    if (has_lost)
        task_requeue_after(machine->ctx->task, LOST_FILE_POLL_S);
    /* A device may be unready because its file is lost. The call requests a file check. */
    if (has_lost || !disk_device_is_resolved(&devices->of[DEVICE_DISK]))
        machine_may_be_stopped(machine);
}

void machine_report_lost_file(Machine *machine)
{
    VmStatus *status = machine->status;
    Phase phase = status->phase;
    if (!machine_has_lost_file(machine->vm) || status->run.stop_requested_at) {
        condition_remove(machine->vm, "FilesPresent");
        return;
    }
    status_report(machine->vm, REASON_FILE_LOST,
                  "Do not stop it. Put the file back, or rescue a disk's data from QEMU with a "
                  "VirtualDiskSnapshot.",
                  "the file %s is gone, so the guest keeps running: it could not start again",
                  status->run.lost_file);
    status->phase = phase;
    condition_set_from_summary(machine->vm, "FilesPresent", FALSE);
}
