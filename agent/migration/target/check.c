/* Whether this host has a place for an offered machine, as far as its objects tell. */
#include "agent/migration/target/check.h"

#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/plan.h"
#include "agent/host/hypervisor.h"
#include "agent/host/placement.h"
#include "agent/host/shutdown.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/migration.h"
#include "agent/migration/protocol/peers.h"
#include "model/node_match.h"
#include "model/sizing.h"

static void check_place(Welcome *welcome, const Agent *agent, const json_t *class)
{
    json_t *host = store_host(agent->store);
    g_autoptr(json_t) labels = json_copy(json_at(welcome->offer, "selector"));
    /* The source has chosen by that, under the name that it knows this host by. */
    json_object_del(labels, HOST_NAME_LABEL);
    g_autofree char *mismatch = node_labels_mismatch(host, labels);
    g_autofree char *obstacle = placement_obstacle(host, welcome->vm, class, TRUE);
    if (mismatch)
        obstacles_add(welcome->obstacles, "Unschedulable", "the operation asks for %s", mismatch);
    if (obstacle)
        obstacles_add(welcome->obstacles, "Unschedulable", "%s", obstacle);
    if (shutdown_is_under_way(agent))
        obstacles_add(welcome->obstacles, "Unschedulable", "it is shutting down");
    if (relations_count(agent->relations, INCOMING_TURN) >= agent->config->migration.most_incoming)
        obstacles_add(welcome->obstacles, OBSTACLE_BUSY, "it takes in other machines first");
}

static void check_class(Welcome *welcome, const Agent *agent, const json_t *class)
{
    const GuestSupport *support = agent->hypervisor->support;
    g_autofree char *obstacle =
        !support ? NULL
        : json_text_is(class, "spec.cpu.type", "Model")
            ? cpu_model_obstacle(support, json_text_at(class, "spec.cpu.model"))
            : cpu_features_obstacle(support, json_at(class, "status.cpuFeatures.enabled"));
    if (obstacle)
        obstacles_add(welcome->obstacles, "CPU", "%s", obstacle);
    if (!class)
        obstacles_add(welcome->obstacles, "NotReady", "it has no virtualmachineclass/%s",
                      sizing_class_name(welcome->vm));
}

/* A machine that is off holds no room, and only has to be able to start here at some time. */
static void check_room(Welcome *welcome, const Agent *agent, const json_t *settings)
{
    g_autofree char *key = object_key(welcome->vm);
    json_t *status = json_at(welcome->vm, "status");
    RoomRequest request = { key, json_integer_at(status, "priority"),
                            amounts_of_run(settings, agent->config) };
    RoomAnswer answer = room_ask(agent->room, &request);
    Amounts most = welcome->live ? answer.available : room_allocatable(agent->room);
    Amounts lack = welcome->live ? answer.lack : amounts_lack(request.demand, most);
    g_autofree char *needed = amounts_tell(request.demand, lack);
    g_autofree char *left = amounts_tell(most, lack);
    welcome->free_memory_bytes = answer.available.of[RESOURCE_MEMORY];
    if (!amounts_are_zero(lack))
        obstacles_add(welcome->obstacles, "InsufficientResources",
                      "the machine needs %s, and can have %s", needed, left);
    else if (welcome->live && answer.verdict != ROOM_GO)
        obstacles_add(welcome->obstacles, OBSTACLE_BUSY, "its own machines start first");
    if (welcome->live)
        json_put(status, "allocated", room_record(agent->room, request.demand));
}

static void check_gpus(Welcome *welcome, const Agent *agent)
{
    g_autoptr(GPtrArray) names = object_gpu_class_names(json_at(welcome->vm, "spec.gpus"));
    for (guint first = 0, end = 0; first < names->len; first = end) {
        const char *name = names->pdata[first];
        while (end < names->len && g_str_equal(names->pdata[end], name))
            end++;
        json_t *class = store_find(agent->store, KIND_GPU_CLASS, NULL, name);
        gint64 total = json_integer_at(class, "status.total");
        if (!class)
            obstacles_add(welcome->obstacles, "GPUClass", "it has no gpuclass/%s; create it", name);
        else if (total < end - first)
            obstacles_add(welcome->obstacles, "GPUClass",
                          "the machine needs %u GPUs of class %s, and the host has %d", end - first,
                          name, (int)total);
    }
}

static void check_network(Welcome *welcome, const Agent *agent)
{
    const char *theirs = json_text_at(welcome->offer, "bridge"), *ours = agent->config->bridge;
    if ((theirs || welcome->live) && (!ours || g_strcmp0(theirs, ours) != 0)) {
        obstacles_add(welcome->obstacles, "Network",
                      "its guests are on %s, and the source's on %s; both need the same [network] "
                      "bridge",
                      ours ? ours : "a NAT network", theirs ? theirs : "a NAT network");
        welcome->has_other_devices = TRUE;
    }

    static const char *const fields[] = { "status.macAddress", "status.ipAddress" };
    g_autoptr(GPtrArray) machines = store_list(agent->store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        json_t *other = machines->pdata[i];
        for (size_t j = 0; j < G_N_ELEMENTS(fields); j++) {
            const char *address = json_text_at(welcome->vm, fields[j]);
            if (!address || !json_text_is(other, fields[j], address) ||
                json_same_at(other, welcome->vm, "metadata.uid"))
                continue;
            g_autofree char *arguments = object_arguments(other);
            obstacles_add(welcome->obstacles, "AddressTaken", "its %s has the address %s",
                          arguments, address);
        }
    }
}

/* The seed would be written anew from a Secret that is not the machine's. */
static void check_secret(Welcome *welcome, const Agent *agent)
{
    const char *name = json_text_at(welcome->vm, "spec.provisioning.userDataRef.name");
    g_autofree char *key =
        name ? object_key_for(KIND_SECRET, object_namespace(welcome->vm), name) : NULL;
    if (key && !json_object_get(welcome->offered, key) && store_get(agent->store, key))
        obstacles_add(welcome->obstacles, "DifferentContent",
                      "it has a secret/%s, and the machine's own of that name is gone", name);
}

static void make_plan(Welcome *welcome, const Agent *agent, const json_t *settings)
{
    json_t *status = json_at(welcome->vm, "status"), *claim;
    welcome->plan =
        machine_plan(agent, !agent->hypervisor->kvm_obstacle, welcome->vm, settings, NULL);
    /* Only the plan's firmware is checked. */
    if (!welcome->plan->loader)
        json_put(status, "firmware", NULL);
    size_t i;
    json_array_foreach (json_at(status, "blockDeviceRefs"), i, claim) {
        json_t *device =
            welcome_find(welcome, agent, object_kind(claim)->id, json_text_at(claim, "name"));
        if (device)
            machine_plan_add_device(welcome->plan, agent, device, (unsigned)i, 0);
    }
    if (welcome->live && json_at(settings, "dedicatedCores"))
        machine_plan_dedicate_cpus(welcome->plan, agent, status);
    welcome->has_other_devices |= json_at(settings, "gpus") != NULL;
}

Welcome *welcome_new(const Agent *agent, json_t *peer, json_t *offer)
{
    Welcome *welcome = g_new(Welcome, 1);
    *welcome = (Welcome){
        .config = agent->config,
        .offer = json_incref(offer),
        .peer = json_incref(peer),
        .live = json_is_true(json_at(offer, "live")),
        .obstacles = json_array(),
        .offered = json_object(),
        .parts = json_array(),
        .companions = json_array(),
        .files = g_ptr_array_new_with_free_func(welcome_file_free),
    };
    g_autoptr(GError) error = NULL;
    json_t *offered_vm = welcome_vet(welcome, &error);
    obstacles_take(welcome->obstacles, "Invalid", &error);
    if (!offered_vm)
        return welcome;

    welcome_objects(welcome, agent, offered_vm);
    json_t *class = welcome_find(welcome, agent, KIND_VM_CLASS, sizing_class_name(welcome->vm));
    g_autoptr(json_t) settings = welcome->live
                                     ? json_incref(json_at(welcome->vm, "status.run.settings"))
                                     : settings_of(welcome->vm, class, 0);
    check_place(welcome, agent, class);
    check_class(welcome, agent, class);
    check_room(welcome, agent, settings);
    check_gpus(welcome, agent);
    check_network(welcome, agent);
    check_secret(welcome, agent);
    make_plan(welcome, agent, settings);
    return welcome;
}

void welcome_free(Welcome *welcome)
{
    json_decref(welcome->offer);
    json_decref(welcome->peer);
    json_decref(welcome->obstacles);
    json_decref(welcome->offered);
    json_decref(welcome->parts);
    json_decref(welcome->companions);
    g_ptr_array_unref(welcome->files);
    g_clear_pointer(&welcome->plan, plan_free);
    g_free(welcome);
}
