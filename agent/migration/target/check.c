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
#include "model/node_match.h"
#include "model/sizing.h"

static void check_placement(IncomingCheck *check, const Agent *agent, const json_t *class)
{
    json_t *host = store_host(agent->store);
    g_autoptr(json_t) labels = json_copy(json_at(check->offer, "selector"));
    /* The source has matched the host name already, against its own name for this host. */
    json_object_del(labels, HOST_NAME_LABEL);
    g_autofree char *mismatch = node_labels_mismatch(host, labels);
    g_autofree char *blocker = placement_blocker(host, check->vm, class, TRUE);
    if (mismatch)
        blockers_add(check->blockers, "Unschedulable", "the operation asks for %s", mismatch);
    if (blocker)
        blockers_add(check->blockers, "Unschedulable", "%s", blocker);
    if (shutdown_is_in_progress(agent))
        blockers_add(check->blockers, "Unschedulable", "it is shutting down");
    if (relations_count(agent->relations, INCOMING_SLOTS_TARGET) >=
        agent->config->migration.max_incoming)
        blockers_add(check->blockers, BLOCKER_BUSY, "it receives other VMs first");
}

static void check_class(IncomingCheck *check, const Agent *agent, const json_t *class)
{
    const GuestSupport *support = agent->hypervisor->support;
    g_autofree char *blocker =
        !support ? NULL
        : json_text_is(class, "spec.cpu.type", "Model")
            ? cpu_model_blocker(support, json_text_at(class, "spec.cpu.model"))
            : cpu_features_blocker(support, json_at(class, "status.cpuFeatures.enabled"));
    if (blocker)
        blockers_add(check->blockers, "CPU", "%s", blocker);
    if (!class)
        blockers_add(check->blockers, "NotReady", "it has no virtualmachineclass/%s",
                     sizing_class_name(check->vm));
}

/* A stopped VM reserves no resources, so it only has to fit the host's allocatable capacity. */
static void check_resources(IncomingCheck *check, const Agent *agent, const json_t *settings)
{
    g_autofree char *key = object_key(check->vm);
    json_t *status = json_at(check->vm, "status");
    AllocationRequest request = { key, json_integer_at(status, "priority"),
                                  resources_of_run(settings, agent->config) };
    AllocationResult result = allocator_check(agent->allocator, &request);
    ResourceList capacity =
        check->live ? result.available : allocator_allocatable(agent->allocator);
    ResourceList shortfall =
        check->live ? result.shortfall : resources_shortfall(request.demand, capacity);
    g_autofree char *needed = resources_format(request.demand, shortfall);
    g_autofree char *left = resources_format(capacity, shortfall);
    check->free_memory_bytes = result.available.of[RESOURCE_MEMORY];
    if (!resources_are_zero(shortfall))
        blockers_add(check->blockers, "InsufficientResources", "the VM needs %s, and can have %s",
                     needed, left);
    else if (check->live && result.decision != ALLOCATION_GRANTED)
        blockers_add(check->blockers, BLOCKER_BUSY, "its own VMs start first");
    if (check->live)
        json_put(status, "allocated", allocator_make_claim(agent->allocator, request.demand));
}

static void check_gpus(IncomingCheck *check, const Agent *agent)
{
    g_autoptr(GPtrArray) names = object_gpu_class_names(json_at(check->vm, "spec.gpus"));
    for (guint first = 0, end = 0; first < names->len; first = end) {
        const char *name = names->pdata[first];
        while (end < names->len && g_str_equal(names->pdata[end], name))
            end++;
        json_t *class = store_find(agent->store, KIND_GPU_CLASS, NULL, name);
        gint64 total = json_integer_at(class, "status.total");
        if (!class)
            blockers_add(check->blockers, "GPUClass", "it has no gpuclass/%s; create it", name);
        else if (total < end - first)
            blockers_add(check->blockers, "GPUClass",
                         "the VM needs %u GPUs of class %s, and the host has %d", end - first, name,
                         (int)total);
    }
}

static void check_network(IncomingCheck *check, const Agent *agent)
{
    const char *theirs = json_text_at(check->offer, "bridge"), *ours = agent->config->bridge;
    if ((theirs || check->live) && (!ours || g_strcmp0(theirs, ours) != 0)) {
        blockers_add(check->blockers, "Network",
                     "its guests are on %s, and the source's on %s; both need the same [network] "
                     "bridge",
                     ours ? ours : "a NAT network", theirs ? theirs : "a NAT network");
        check->has_other_devices = TRUE;
    }

    static const char *const fields[] = { "status.macAddress", "status.ipAddress" };
    g_autoptr(GPtrArray) machines = store_list(agent->store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        json_t *other = machines->pdata[i];
        for (size_t j = 0; j < G_N_ELEMENTS(fields); j++) {
            const char *address = json_text_at(check->vm, fields[j]);
            if (!address || !json_text_is(other, fields[j], address) ||
                json_same_at(other, check->vm, "metadata.uid"))
                continue;
            g_autofree char *arguments = object_arguments(other);
            blockers_add(check->blockers, "AddressTaken", "its %s has the address %s", arguments,
                         address);
        }
    }
}

/* Otherwise the seed would be rewritten from an unrelated Secret of the same name. */
static void check_secret(IncomingCheck *check, const Agent *agent)
{
    const char *name = json_text_at(check->vm, "spec.provisioning.userDataRef.name");
    g_autofree char *key =
        name ? object_key_for(KIND_SECRET, object_namespace(check->vm), name) : NULL;
    if (key && !json_object_get(check->offered, key) && store_get(agent->store, key))
        blockers_add(check->blockers, "DifferentContent",
                     "it has a secret/%s, and the VM's own Secret of that name is gone", name);
}

static void build_plan(IncomingCheck *check, const Agent *agent, const json_t *settings)
{
    json_t *status = json_at(check->vm, "status"), *claim;
    check->plan = machine_plan(agent, !agent->hypervisor->kvm_blocker, check->vm, settings, NULL);
    /* The firmware paths are validated through the plan, so drop them if the plan has none. */
    if (!check->plan->loader)
        json_put(status, "firmware", NULL);
    size_t i;
    json_array_foreach (json_at(status, "blockDeviceRefs"), i, claim) {
        json_t *device =
            incoming_check_find(check, agent, object_kind(claim)->id, json_text_at(claim, "name"));
        if (device)
            machine_plan_add_device(check->plan, agent, device, (unsigned)i, 0);
    }
    if (check->live && json_at(settings, "dedicatedCores"))
        machine_plan_dedicate_cpus(check->plan, agent, status);
    check->has_other_devices |= json_at(settings, "gpus") != NULL;
}

IncomingCheck *incoming_check_new(const Agent *agent, json_t *peer, json_t *offer)
{
    IncomingCheck *check = g_new(IncomingCheck, 1);
    *check = (IncomingCheck){
        .config = agent->config,
        .offer = json_incref(offer),
        .peer = json_incref(peer),
        .live = json_is_true(json_at(offer, "live")),
        .blockers = json_array(),
        .offered = json_object(),
        .objects = json_array(),
        .dependencies = json_array(),
        .files = g_ptr_array_new_with_free_func(incoming_file_free),
    };
    g_autoptr(GError) error = NULL;
    json_t *offered_vm = incoming_validate(check, &error);
    blockers_add_error(check->blockers, "Invalid", &error);
    if (!offered_vm)
        return check;

    incoming_check_objects(check, agent, offered_vm);
    json_t *class = incoming_check_find(check, agent, KIND_VM_CLASS, sizing_class_name(check->vm));
    g_autoptr(json_t) settings = check->live
                                     ? json_incref(json_at(check->vm, "status.run.settings"))
                                     : settings_of(check->vm, class, 0);
    check_placement(check, agent, class);
    check_class(check, agent, class);
    check_resources(check, agent, settings);
    check_gpus(check, agent);
    check_network(check, agent);
    check_secret(check, agent);
    build_plan(check, agent, settings);
    return check;
}

void incoming_check_free(IncomingCheck *check)
{
    json_decref(check->offer);
    json_decref(check->peer);
    json_decref(check->blockers);
    json_decref(check->offered);
    json_decref(check->objects);
    json_decref(check->dependencies);
    g_ptr_array_unref(check->files);
    g_clear_pointer(&check->plan, plan_free);
    g_free(check);
}
