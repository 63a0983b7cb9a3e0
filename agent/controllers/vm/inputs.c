/* Collects the inputs that a VM needs from other objects and from the host. */
#include "agent/controllers/vm/cluster.h"
#include "agent/host/indexes.h"
#include "model/sizing.h"
#include "model/userdata.h"

char *machine_domain_target(const char *uuid)
{
    return g_strconcat("domain/", uuid, NULL);
}

void machine_link(const Vm *vm, Links *links)
{
    links_add(links, LINK_FOLLOWS, machine_domain_target(object_uid(vm)));
    if (vm_is_provisioned(vm))
        links_add(links, LINK_HOLDS, object_key_for(KIND_VM_CLASS, NULL, sizing_class_name(vm)));
    /* Before the other claims: a VM may hold a disk or an address, and still wait for another
     * holder to release it. */
    links_follow_references(links, vm);
    if (vm->status.run.dedicated_cpus)
        links_add(links, LINK_INDEXED, g_strdup(DEDICATED_CPUS_INDEX));
    machine_link_devices(vm, links);
    machine_link_address(vm, links);
    machine_link_gpus(vm, links);
    machine_link_preemption(vm, links);
}

void machine_set_blocker(MachineContext *machine, const char *condition)
{
    if (condition)
        condition_set_from_summary(machine->vm, condition, FALSE);
    if (!machine->blocker)
        machine->blocker = typed_dup(&machine->status->summary);
}

void machine_set_eviction(MachineContext *machine)
{
    machine_set_blocker(machine, NULL);
    if (!machine->eviction)
        machine->eviction = typed_dup(&machine->status->summary);
}

static gboolean has_seed(const MachineContext *machine)
{
    g_autofree char *dir =
        config_machine_dir(machine->ctx->runtime->config, object_uid(machine->vm));
    g_autofree char *path = plan_seed_path(dir);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void find_userdata(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    const Provisioning *provisioning = &machine->vm->spec.provisioning;
    const char *text = provisioning->user_data;
    const char *name = provisioning->type == PROVISIONING_TYPE_USER_DATA_REF
                           ? provisioning->user_data_ref.name
                           : NULL;
    const Secret *secret = name ? as_secret(reconcile_find(ctx, KIND_SECRET, name)) : NULL;
    if (name)
        machine->userdata = userdata_from_secret(secret);
    else if (text)
        machine->userdata = g_bytes_new(text, strlen(text));

    if (!name || machine->userdata) {
        condition_set(machine->vm, "ProvisioningReady", TRUE, "ProvisioningReady", NULL);
    } else if (has_seed(machine)) {
        /* A node must start again after a host reboot, even if its bootstrap Secret has expired. */
        machine->keeps_seed = TRUE;
        condition_set(machine->vm, "ProvisioningReady", TRUE, "EarlierSeedKept",
                      "the Secret's user data is gone, so the guest keeps its earlier user data");
    } else {
        if (secret)
            status_report(machine->vm, REASON_PROVISIONING_NOT_READY,
                          "Put the user data under that key.", "secret/%s has no key userData",
                          name);
        else
            reconcile_wait_for(ctx, REASON_PROVISIONING_NOT_READY, KIND_SECRET, name);
        machine_set_blocker(machine, "ProvisioningReady");
    }
}

/* If no digest was recorded for a run, as after `virsh start`, the current user data is assumed. */
static void compare_userdata(MachineContext *machine)
{
    VmStatus *status = machine->status;
    gboolean is_known = condition_is_true(machine->vm, "ProvisioningReady") && !machine->keeps_seed;
    const char *seeded = status->run.user_data_digest;
    if ((is_known || seeded) && !status->first_user_data_digest &&
        (status->run.confirmed || typed_is_set(&status->last_stop))) {
        g_autofree char *digest = seeded ? g_strdup(seeded) : userdata_digest(machine->userdata);
        text_set(&status->first_user_data_digest, digest);
    }
    if (is_known && userdata_is_new(machine->userdata, status->first_user_data_digest))
        condition_set(machine->vm, "UserDataApplied", FALSE,
                      reason_name(REASON_USER_DATA_NOT_APPLIED), USER_DATA_NOT_APPLIED_MESSAGE);
    else
        condition_remove(machine->vm, "UserDataApplied");
}

void machine_find_inputs(MachineContext *machine)
{
    machine_find_preemptor(machine);
    machine_find_class(machine);
    machine_find_priority(machine);
    machine_check_placement(machine);
    machine_find_cluster_check(machine);
    find_userdata(machine);
    compare_userdata(machine);
    machine_find_devices(machine);
    machine_find_address(machine);
    machine_sync_attachments(machine);
    machine_find_change(machine);
    machine_find_gpus(machine);
    machine_find_resources(machine);
}
