#include "agent/migration/target/check.h"

#include "agent/controllers/vm/devices/devices.h"
#include "agent/controllers/vm/plan.h"
#include "agent/host/allocator.h"
#include "agent/host/hypervisor.h"
#include "agent/host/placement.h"
#include "agent/host/resources.h"
#include "agent/host/shutdown.h"
#include "agent/migration/protocol/migration.h"
#include "agent/migration/protocol/peers.h"
#include "model/migration_blockers.h"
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
        blockers_add(&check->blockers, BLOCKER_NOT_READY, "it has no virtualmachineclass/%s",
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

static const Object *find_object(const IncomingVm *incoming, KindId kind, const char *name)
{
    return incoming_check_find(incoming->data, incoming->runtime, kind, name);
}

static void check_devices(IncomingCheck *check, const HostState *host, const Settings *settings)
{
    VmStatus *status = &check->vm->status;
    check->plan = machine_plan(check->config, !host->hypervisor->kvm_blocker, check->vm, settings);
    IncomingVm incoming = { host->runtime, &check->offer,    check->offered, check->vm,
                            check->plan,   &check->blockers, find_object,    check };
    devices_check_incoming(&incoming);
    check->has_other_devices = incoming.has_other_devices;

    /* The firmware paths and PCI slots are validated through the plan, so keep only what it has. */
    if (!check->plan->loader)
        typed_clear(&status->firmware);
    if (status->pci_slots.len)
        typed_set(&status->pci_slots, &check->plan->pci_slots);
    if (check->offer.live && settings->dedicated_cores)
        machine_plan_dedicate_cpus(check->plan, host, &status->run);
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
    check_devices(check, host, settings);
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
