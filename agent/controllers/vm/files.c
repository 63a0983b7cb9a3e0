/* Checks the files that a running VM needs for its next start. If a file is missing, QEMU may have
 * the only copy open, so the agent does not stop the guest. The check runs on a worker, because a
 * file system may hang. */
#include "agent/controllers/storage/volume.h"
#include "agent/controllers/vm/context.h"

enum {
    LOST_FILE_POLL_S = 10,
};

static void add_path(GStrvBuilder *paths, const char *path)
{
    if (path)
        g_strv_builder_add(paths, path);
}

static void add_device(GStrvBuilder *paths, const ReconcileContext *ctx, KindId kind,
                       const char *name)
{
    const Volume *device = as_volume(reconcile_find(ctx, kind, name));
    if (!device || !(volume_is_image(device) || volume_is_provisioned(device)))
        return;
    g_auto(Disk) file = volume_file(ctx->runtime->config, device);
    add_path(paths, file.path);
    add_path(paths, file.base_path);
}

/* After a change of bootloader, the next start does not use the current firmware files. */
static void add_firmware(GStrvBuilder *paths, const MachineContext *machine, const char *dir)
{
    if (machine->status->firmware.bootloader != machine->requested->bootloader)
        return;
    g_autoptr(MachinePlan) plan = machine_build_plan(machine, machine->requested, NULL);
    g_autofree char *nvram = plan_nvram_path(dir, plan->bootloader);
    add_path(paths, plan->loader);
    add_path(paths, nvram);
}

GStrv machine_list_needed_files(const MachineContext *machine)
{
    const ReconcileContext *ctx = machine->ctx;
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autofree char *dir = config_machine_dir(ctx->runtime->config, object_uid(ctx->object));
    g_autofree char *seed = plan_seed_path(dir);
    list_foreach (claim, &machine->status->block_device_refs)
        add_device(paths, ctx, claim->kind->id, claim->name);
    list_foreach (reference, &machine->vm->spec.block_device_refs)
        add_device(paths, ctx, reference->kind->id, reference->name);
    add_firmware(paths, machine, dir);
    /* The seed is needed only if the user data to rewrite it is unavailable. */
    if (machine->keeps_seed || !condition_is_true(machine->vm, "ProvisioningReady"))
        add_path(paths, seed);
    return g_strv_builder_end(paths);
}

/* Enqueues the VM's disks and images, so that they also report a file's loss or return. */
static void enqueue_devices(const MachineContext *machine)
{
    list_foreach (claim, &machine->status->block_device_refs) {
        g_autofree char *key =
            object_key_for(claim->kind->id, object_namespace(machine->vm), claim->name);
        work_queue_add(machine->ctx->runtime->queue, key);
    }
}

void machine_collect_file_check(MachineContext *machine, const MachineJob *job)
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

gboolean machine_may_be_stopped(MachineContext *machine)
{
    if (machine->cache->info.state < DOMAIN_RUNNING || machine_is_asked_to_stop(machine))
        return TRUE;
    machine->needs_file_check = !machine->has_checked_files;
    return machine->has_checked_files && !machine_has_lost_file(machine->vm);
}

void machine_sync_files(MachineContext *machine)
{
    gboolean has_lost = machine_has_lost_file(machine->vm);
    if (has_lost)
        task_requeue_after(machine->ctx->task, LOST_FILE_POLL_S);
    /* A device may be unready because its file is lost. The call requests a file check. */
    if (has_lost || !machine->devices)
        machine_may_be_stopped(machine);
}

void machine_report_lost_file(MachineContext *machine)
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
