/* Checks the files that a running VM needs for its next start. If a file is missing, QEMU may have
 * the only copy open, so the agent does not stop the guest. The check runs on a worker, because a
 * file system may hang. */
#include "agent/controllers/storage/volume.h"
#include "agent/controllers/vm/context.h"

#define LOST_FILE "run.lostFile"

enum {
    LOST_FILE_POLL_S = 10,
};

static void add_path(GStrvBuilder *paths, const char *path)
{
    if (path)
        g_strv_builder_add(paths, path);
}

static void add_devices(GStrvBuilder *paths, const ReconcileContext *ctx, const json_t *references)
{
    size_t i;
    json_t *reference;
    json_array_foreach (references, i, reference) {
        json_t *device =
            reconcile_find(ctx, object_kind(reference)->id, json_text_at(reference, "name"));
        json_t *status = json_at(device, "status");
        if (!device || !(volume_is_image(device) || volume_is_provisioned(status)))
            continue;
        g_auto(Disk) file = volume_file(ctx->agent->config, device, status);
        add_path(paths, file.path);
        add_path(paths, file.base_path);
    }
}

/* After a change of bootloader, the next start does not use the current firmware files. */
static void add_firmware(GStrvBuilder *paths, const MachineContext *machine, const char *dir)
{
    if (!json_same_at(json_at(machine->status, "firmware"), machine->requested, "bootloader"))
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
    g_autofree char *dir = config_machine_dir(ctx->agent->config, object_uid(ctx->object));
    g_autofree char *seed = plan_seed_path(dir);
    add_devices(paths, ctx, json_at(machine->status, "blockDeviceRefs"));
    add_devices(paths, ctx, json_at(ctx->object, "spec.blockDeviceRefs"));
    add_firmware(paths, machine, dir);
    /* The seed is needed only if the user data to rewrite it is unavailable. */
    if (machine->keeps_seed || !condition_is_true(machine->status, "ProvisioningReady"))
        add_path(paths, seed);
    return g_strv_builder_end(paths);
}

/* Enqueues the VM's disks and images, so that they also report a file's loss or return. */
static void enqueue_devices(const MachineContext *machine)
{
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(machine->status, "blockDeviceRefs"), i, claim) {
        g_autofree char *key =
            object_key_for(object_kind(claim)->id, object_namespace(machine->ctx->object),
                           json_text_at(claim, "name"));
        work_queue_add(machine->ctx->agent->queue, key);
    }
}

void machine_collect_file_check(MachineContext *machine, const MachineJob *job)
{
    machine->has_checked_files = job->needed_files != NULL;
    if (!job->needed_files || !json_at(machine->status, "run") ||
        g_strcmp0(job->lost_file, json_text_at(machine->status, LOST_FILE)) == 0)
        return;
    json_put_text(machine->status, LOST_FILE, job->lost_file);
    enqueue_devices(machine);
}

gboolean machine_has_lost_file(const json_t *status)
{
    return json_at(status, LOST_FILE) != NULL;
}

gboolean machine_may_be_stopped(MachineContext *machine)
{
    if (machine->cache->info.state < DOMAIN_RUNNING || machine_is_asked_to_stop(machine))
        return TRUE;
    machine->needs_file_check = !machine->has_checked_files;
    return machine->has_checked_files && !machine_has_lost_file(machine->status);
}

void machine_sync_files(MachineContext *machine)
{
    gboolean has_lost = machine_has_lost_file(machine->status);
    if (has_lost)
        task_requeue_after(machine->ctx->task, LOST_FILE_POLL_S);
    /* A device may be unready because its file is lost. The call requests a file check. */
    if (has_lost || !machine->devices)
        machine_may_be_stopped(machine);
}

void machine_report_lost_file(MachineContext *machine)
{
    json_t *status = machine->status;
    g_autofree char *phase = g_strdup(json_text_at(status, "phase"));
    if (!machine_has_lost_file(status) || json_at(status, "run.stopRequestedAt")) {
        condition_remove(status, "FilesPresent");
        return;
    }
    status_report(status, phase, "FileLost",
                  "Do not stop it. Put the file back, or rescue a disk's data from QEMU with a "
                  "VirtualDiskSnapshot.",
                  "the file %s is gone, so the guest keeps running: it could not start again",
                  json_text_at(status, LOST_FILE));
    condition_set_from_summary(status, "FilesPresent", FALSE);
}
