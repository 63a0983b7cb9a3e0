/* Collects the inputs that a VM needs from other objects and from the host. */
#include "agent/controllers/vm/cluster.h"
#include "model/sizing.h"
#include "model/userdata.h"

#define SECRET_NAME "spec.provisioning.userDataRef.name"

char *machine_domain_target(const char *uuid)
{
    return g_strconcat("domain/", uuid, NULL);
}

void machine_link(const json_t *vm, Links *links)
{
    const char *secret = json_text_at(vm, SECRET_NAME);
    const char *mac = json_text_at(vm, "status.macAddress");
    links_add(links, LINK_FOLLOWS, machine_domain_target(object_uid(vm)));
    links_add(links, mac ? LINK_HOLDS : LINK_FOLLOWS,
              object_key_for(KIND_VM_CLASS, NULL, sizing_class_name(vm)));
    if (secret)
        links_add(links, LINK_FOLLOWS, object_key_for(KIND_SECRET, object_namespace(vm), secret));
    machine_link_devices(vm, links);
    machine_link_address(vm, links);
    machine_link_gpus(vm, links);
    machine_link_preemption(vm, links);
}

void machine_set_blocker(MachineContext *machine, const char *condition)
{
    if (condition)
        condition_set_from_summary(machine->status, condition, FALSE);
    if (!machine->blocker)
        machine->blocker = json_incref(json_at(machine->status, "summary"));
}

void machine_set_eviction(MachineContext *machine)
{
    machine_set_blocker(machine, NULL);
    if (!machine->eviction)
        machine->eviction = json_incref(json_at(machine->status, "summary"));
}

static gboolean has_seed(const MachineContext *machine)
{
    g_autofree char *dir =
        config_machine_dir(machine->ctx->agent->config, object_uid(machine->ctx->object));
    g_autofree char *path = plan_seed_path(dir);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void find_userdata(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    const char *text = json_text_at(ctx->object, "spec.provisioning.userData");
    const char *name = json_text_is(ctx->object, "spec.provisioning.type", "UserDataRef")
                           ? json_text_at(ctx->object, SECRET_NAME)
                           : NULL;
    json_t *secret = name ? reconcile_find(ctx, KIND_SECRET, name) : NULL;
    if (name)
        machine->userdata = userdata_from_secret(secret);
    else if (text)
        machine->userdata = g_bytes_new(text, strlen(text));

    if (!name || machine->userdata) {
        condition_set(machine->status, "ProvisioningReady", TRUE, "ProvisioningReady", NULL);
    } else if (has_seed(machine)) {
        /* A node must start again after a host reboot, even if its bootstrap Secret has expired. */
        machine->keeps_seed = TRUE;
        condition_set(machine->status, "ProvisioningReady", TRUE, "EarlierSeedKept",
                      "the Secret's user data is gone, so the guest keeps its earlier user data");
    } else {
        if (secret)
            status_report(machine->status, "Pending", "ProvisioningNotReady",
                          "Put the user data under that key.", "secret/%s has no key userData",
                          name);
        else
            reconcile_wait_for(ctx, "ProvisioningNotReady", KIND_SECRET, name);
        machine_set_blocker(machine, "ProvisioningReady");
    }
}

/* If no digest was recorded for a run, as after `virsh start`, the current user data is assumed. */
static void compare_userdata(MachineContext *machine)
{
    json_t *status = machine->status;
    gboolean is_known = condition_is_true(status, "ProvisioningReady") && !machine->keeps_seed;
    const char *seeded = json_text_at(status, "run.userDataDigest");
    if ((is_known || seeded) && !json_at(status, FIRST_USER_DATA) &&
        (json_at(status, "run.confirmed") || json_at(status, "lastStop"))) {
        g_autofree char *digest = seeded ? g_strdup(seeded) : userdata_digest(machine->userdata);
        json_put_text(status, FIRST_USER_DATA, digest);
    }
    if (is_known && userdata_is_new(machine->userdata, status))
        condition_set(status, "UserDataApplied", FALSE, USER_DATA_NOT_APPLIED,
                      USER_DATA_NOT_APPLIED_MESSAGE);
    else
        condition_remove(status, "UserDataApplied");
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
