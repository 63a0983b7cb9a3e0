#include "agent/migration/target/check.h"

#include "agent/controllers/vm/plan.h"
#include "agent/host/allocator.h"
#include "agent/host/hypervisor.h"
#include "agent/host/placement.h"
#include "agent/host/resources.h"
#include "agent/host/shutdown.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/migration.h"
#include "agent/migration/protocol/peers.h"
#include "base/text.h"
#include "model/class_spec.h"
#include "model/node_match.h"
#include "model/sizing.h"

static void check_placement(IncomingCheck *check, const HostState *host, const VmClass *class)
{
    const Host *object = store_host(host->runtime->store);
    g_autoptr(TextMap) labels = typed_dup(&check->offer.selector);
    /* The source has matched the host name already, against its own name for this host. */
    map_set(labels, HOST_NAME_LABEL, NULL);
    g_autofree char *mismatch = node_labels_mismatch(object, labels);
    g_autofree char *blocker = placement_blocker(object, check->vm, class, TRUE);
    if (mismatch)
        blockers_add(&check->blockers, "Unschedulable", "the operation asks for %s", mismatch);
    if (blocker)
        blockers_add(&check->blockers, "Unschedulable", "%s", blocker);
    if (shutdown_is_in_progress(host))
        blockers_add(&check->blockers, "Unschedulable", "it is shutting down");
    if (relations_count(host->runtime->relations, INCOMING_SLOTS_TARGET) >=
        host->runtime->config->migration.max_incoming)
        blockers_add(&check->blockers, BLOCKER_BUSY, "it receives other VMs first");
}

static void check_class(IncomingCheck *check, const HostState *host, const VmClass *class)
{
    const GuestSupport *support = host->hypervisor->support;
    const VmClassCpu *cpu = &OR_EMPTY(class)->spec.cpu;
    g_autofree char *blocker =
        !support ? NULL
        : cpu->type == CPU_TYPE_MODEL
            ? cpu_model_blocker(support, cpu->model)
            : cpu_features_blocker(support, &OR_EMPTY(class)->status.cpu_features.enabled);
    if (blocker)
        blockers_add(&check->blockers, "CPU", "%s", blocker);
    if (!class)
        blockers_add(&check->blockers, "NotReady", "it has no virtualmachineclass/%s",
                     sizing_class_name(check->vm));
}

/* A stopped VM reserves no resources, so it only has to fit the host's allocatable capacity. */
static void check_resources(IncomingCheck *check, const HostState *host, const Settings *settings)
{
    g_autofree char *key = object_key(check->vm);
    VmStatus *status = &check->vm->status;
    AllocationRequest request = { key, status->priority,
                                  resources_of_run(settings, host->runtime->config) };
    AllocationResult result = allocator_check(host->allocator, &request);
    ResourceList capacity =
        check->offer.live ? result.available : allocator_allocatable(host->allocator);
    ResourceList shortfall =
        check->offer.live ? result.shortfall : resources_shortfall(request.demand, capacity);
    g_autofree char *needed = resources_format(request.demand, shortfall);
    g_autofree char *left = resources_format(capacity, shortfall);
    check->free_memory_bytes = result.available.of[RESOURCE_MEMORY];
    if (!resources_are_zero(shortfall))
        blockers_add(&check->blockers, "InsufficientResources", "the VM needs %s, and can have %s",
                     needed, left);
    else if (check->offer.live && result.decision != ALLOCATION_GRANTED)
        blockers_add(&check->blockers, BLOCKER_BUSY, "its own VMs start first");
    if (check->offer.live)
        allocator_write_claim(host->allocator, &status->allocated, request.demand);
}

static void check_gpus(IncomingCheck *check, const Runtime *runtime)
{
    g_autoptr(GPtrArray) names = gpu_class_names(&check->vm->spec.gpus);
    for (guint first = 0, end = 0; first < names->len; first = end) {
        const char *name = names->pdata[first];
        while (end < names->len && g_str_equal(names->pdata[end], name))
            end++;
        const GpuClass *class =
            as_gpu_class(store_find(runtime->store, KIND_GPU_CLASS, NULL, name));
        gint64 total = OR_EMPTY(class)->status.total;
        if (!class)
            blockers_add(&check->blockers, "GPUClass", "it has no gpuclass/%s; create it", name);
        else if (total < end - first)
            blockers_add(&check->blockers, "GPUClass",
                         "the VM needs %u GPUs of class %s, and the host has %d", end - first, name,
                         (int)total);
    }
}

static void check_address(IncomingCheck *check, const Vm *other, const char *its,
                          const char *address)
{
    if (!address || !text_equal(its, address) ||
        text_equal(object_uid(other), object_uid(check->vm)))
        return;
    g_autofree char *arguments = object_arguments(other);
    blockers_add(&check->blockers, "AddressTaken", "its %s has the address %s", arguments, address);
}

static void check_network(IncomingCheck *check, const Runtime *runtime)
{
    const char *theirs = check->offer.bridge, *ours = runtime->config->bridge;
    if ((theirs || check->offer.live) && (!ours || g_strcmp0(theirs, ours) != 0)) {
        blockers_add(&check->blockers, "Network",
                     "its guests are on %s, and the source's on %s; both need the same [network] "
                     "bridge",
                     ours ? ours : "a NAT network", theirs ? theirs : "a NAT network");
        check->has_other_devices = TRUE;
    }

    g_autoptr(GPtrArray) machines = store_list(runtime->store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *other = machines->pdata[i];
        check_address(check, other, other->status.mac_address, check->vm->status.mac_address);
        check_address(check, other, other->status.ip_address, check->vm->status.ip_address);
    }
}

/* Otherwise the seed would be rewritten from an unrelated Secret of the same name. */
static void check_secret(IncomingCheck *check, const Runtime *runtime)
{
    const char *name = check->vm->spec.provisioning.user_data_ref.name;
    if (name && !object_find_in(check->offered, KIND_SECRET, name) &&
        store_find(runtime->store, KIND_SECRET, object_namespace(check->vm), name))
        blockers_add(&check->blockers, "DifferentContent",
                     "it has a secret/%s, and the VM's own Secret of that name is gone", name);
}

static void build_plan(IncomingCheck *check, const HostState *host, const Settings *settings)
{
    VmStatus *status = &check->vm->status;
    check->plan =
        machine_plan(host->runtime, !host->hypervisor->kvm_blocker, check->vm, settings, NULL);
    /* The firmware paths are validated through the plan, so drop them if the plan has none. */
    if (!check->plan->loader)
        typed_clear(&status->firmware);
    for (guint i = 0; i < status->block_device_refs.len; i++) {
        const DeviceClaim *claim = &status->block_device_refs.items[i];
        const Object *device =
            incoming_check_find(check, host->runtime, claim->kind->id, claim->name);
        if (device)
            machine_plan_add_device(check->plan, host->runtime, as_volume(device), i, 0);
    }
    /* The plan has only the offered slots that are valid. */
    if (status->pci_slots.len)
        typed_set(&status->pci_slots, &check->plan->pci_slots);
    if (check->offer.live && settings->dedicated_cores)
        machine_plan_dedicate_cpus(check->plan, host, &status->run);
    check->has_other_devices |= settings->gpus.len > 0;
}

IncomingCheck *incoming_check_new(const HostState *host, const Peer *peer, const json_t *offer)
{
    IncomingCheck *check = g_new0(IncomingCheck, 1);
    check->config = host->runtime->config;
    typed_from_json(&check->offer, offer);
    check->peer = as_peer(object_ref(peer));
    check->offered = object_array_new();
    check->objects = object_array_new();
    check->dependencies = object_array_new();
    check->files = g_ptr_array_new_with_free_func(incoming_file_free);
    g_autoptr(GError) error = NULL;
    const Vm *offered_vm = incoming_validate(check, &error);
    blockers_add_error(&check->blockers, "Invalid", &error);
    if (!offered_vm)
        return check;

    incoming_check_objects(check, host, offered_vm);
    const VmClass *class = as_vm_class(
        incoming_check_find(check, host->runtime, KIND_VM_CLASS, sizing_class_name(check->vm)));
    g_autoptr(Settings) settings = check->offer.live ? typed_dup(&check->vm->status.run.settings)
                                                     : settings_of(check->vm, class, 0);
    check_placement(check, host, class);
    check_class(check, host, class);
    check_resources(check, host, settings);
    check_gpus(check, host->runtime);
    check_network(check, host->runtime);
    check_secret(check, host->runtime);
    build_plan(check, host, settings);
    return check;
}

void incoming_check_free(IncomingCheck *check)
{
    typed_clear(&check->offer);
    object_unref(check->peer);
    typed_clear(&check->blockers);
    g_ptr_array_unref(check->offered);
    g_ptr_array_unref(check->objects);
    g_ptr_array_unref(check->dependencies);
    g_ptr_array_unref(check->files);
    g_clear_pointer(&check->plan, plan_free);
    g_free(check);
}
