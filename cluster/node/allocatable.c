/* What the Node offers: all that the host has, less what the scheduler cannot know to be taken. */
#include "api/quantity.h"
#include "api/status.h"
#include "cluster/node/controller.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"

enum {
    MAX_INSTANCES = 10 * 1000,
};

/* NULL until its class has been copied. */
static json_t *class_spec_for(const NodeController *controller, const json_t *record)
{
    json_t *snapshot = json_at(record, "status.classSnapshot");
    const char *name = json_text_at(record, "spec.instanceClassName");
    return snapshot ? snapshot
                    : json_at(informer_get(controller->local[KIND_INSTANCE_CLASS], name), "spec");
}

static json_t *vm_class_for(const NodeController *controller, const json_t *class_spec)
{
    return informer_get(controller->local[KIND_VM_CLASS],
                        json_text_at(class_spec, "virtualMachine.virtualMachineClassName"));
}

/* The record whose Pod stands for this machine or disk, or NULL. */
static json_t *find_record_of(const NodeController *controller, const json_t *part)
{
    json_t *owner = json_array_get(json_at(part, "metadata.ownerReferences"), 0);
    g_autofree char *key = cluster_key_for(object_namespace(part), json_text_at(owner, "name"));
    json_t *record = node_find_instance(controller, key);
    return owner && json_same(json_at(record, PLACEMENT_LOCAL_UID), json_at(owner, "uid")) ? record
                                                                                           : NULL;
}

static void offer_room(const NodeController *controller, json_t *offer)
{
    ResourceList left = resources_from_json(json_at(node_host(controller), "status.allocatable"));
    const char *key;
    json_t *vm;
    json_object_foreach (informer_all(controller->local[KIND_VM]), key, vm) {
        json_t *record = find_record_of(controller, vm);
        json_t *spec = record ? class_spec_for(controller, record) : NULL;
        ResourceList counted =
            spec ? demand_resources(spec, vm_class_for(controller, spec)) : (ResourceList){ 0 };
        left = resources_subtract(
            left,
            resources_shortfall(resources_from_json(json_at(vm, "status.allocated")), counted));
    }
    demand_add(offer, "cpu", 0);
    demand_add(offer, "memory", 0);
    demand_add_resources(offer, left);
}

static gboolean promise_gpus(GpuReservations *ledger, const json_t *class_spec)
{
    g_autoptr(GPtrArray) names = object_gpu_class_names(json_at(class_spec, "virtualMachine.gpus"));
    gboolean has_all = TRUE;
    for (guint i = 0; i < names->len; i++)
        has_all &= gpu_reservations_add(ledger, names->pdata[i]);
    return has_all;
}

static GpuReservations *open_ledger(const NodeController *controller, gboolean only_for_copies)
{
    /* A class's status follows a machine's by a moment. */
    g_autoptr(json_t) held = json_array();
    const char *key;
    size_t i;
    json_t *object, *gpu;
    json_object_foreach (informer_all(controller->local[KIND_VM]), key, object)
        json_array_foreach (json_at(object, "status.gpus"), i, gpu)
            json_array_append(held, json_at(gpu, "address"));

    GpuReservations *ledger = gpu_reservations_new();
    json_object_foreach (informer_all(controller->local[KIND_GPU_CLASS]), key, object)
        json_array_foreach (json_at(object, "status.devices"), i, gpu)
            if (json_is_true(json_at(gpu, "available")) &&
                !json_array_has_text(held, json_text_at(gpu, "address")))
                gpu_reservations_add_device(ledger, key, json_text_at(gpu, "address"));
    json_object_foreach (informer_all(controller->records), key, object)
        if (node_find_instance(controller, key) &&
            (!only_for_copies || json_at(object, PLACEMENT_LOCAL_UID)) &&
            !json_array_size(json_at(informer_get(controller->local[KIND_VM], key), "status.gpus")))
            promise_gpus(ledger, class_spec_for(controller, object));
    return ledger;
}

gboolean node_has_gpus_for(const NodeController *controller, const json_t *class_spec)
{
    g_autoptr(GpuReservations) ledger = open_ledger(controller, TRUE);
    return promise_gpus(ledger, class_spec);
}

/* The total keeps the scheduler from giving out one device by two classes at once. */
static void offer_gpus(const NodeController *controller, const json_t *placed, json_t *offer)
{
    g_autoptr(GpuReservations) ledger = open_ledger(controller, FALSE);
    const char *name;
    json_t *class;
    json_object_foreach (informer_all(controller->local[KIND_GPU_CLASS]), name, class) {
        g_autofree char *resource = demand_gpu_resource(name);
        if (json_integer_at(class, "status.total"))
            demand_add(offer, resource,
                       demand_get(placed, resource) + gpu_reservations_count_free(ledger, name));
    }
    gint64 total = demand_get(placed, GPUS_RESOURCE) + gpu_reservations_count_free(ledger, NULL);
    if (total)
        demand_add(offer, GPUS_RESOURCE, total);
}

/* By resource, each class that is ready. The default one is there twice. */
static json_t *list_storage(const NodeController *controller)
{
    json_t *classes = json_object(), *class;
    const char *name, *usual = BUILTIN_STORAGE_CLASS;
    json_object_foreach (informer_all(controller->local[KIND_STORAGE_CLASS]), name, class) {
        g_autofree char *resource = demand_storage_resource(name);
        if (condition_is_true(json_at(class, "status"), "Ready"))
            json_object_set(classes, resource, class);
        if (g_strcmp0(object_annotation(class, DEFAULT_CLASS_ANNOTATION), "true") == 0 &&
            g_str_equal(usual, BUILTIN_STORAGE_CLASS))
            usual = name;
    }
    g_autofree char *resource = demand_storage_resource(usual);
    json_object_set(classes, DEFAULT_STORAGE_RESOURCE, json_object_get(classes, resource));
    return classes;
}

/* Classes may share a file system, so each offers what no other has taken. */
static void offer_storage(const NodeController *controller, const json_t *placed, json_t *offer)
{
    g_autoptr(json_t) classes = list_storage(controller), taken = json_deep_copy(placed);
    const char *key, *resource;
    json_t *disk, *class, *other;
    json_object_foreach (informer_all(controller->local[KIND_DISK]), key, disk) {
        g_autofree char *of_disk =
            demand_storage_resource(json_text_at(disk, "status.storageClassName"));
        if (!find_record_of(controller, disk))
            demand_add(taken, of_disk, quantity_bytes(json_text_at(disk, "status.capacity")));
    }
    json_object_foreach (classes, resource, class) {
        gint64 left =
            quantity_bytes(json_text_at(class, "status.capacity")) + demand_get(placed, resource);
        json_object_foreach (classes, key, other)
            if (json_same_at(class, other, "status.device"))
                left -= demand_get(taken, key);
        demand_add(offer, resource, MAX(left, 0));
    }
}

json_t *node_allocatable(const NodeController *controller)
{
    g_autoptr(json_t) placed = json_object();
    const char *key, *resource;
    json_t *record, *amount;
    json_object_foreach (informer_all(controller->records), key, record) {
        json_t *spec =
            node_find_instance(controller, key) ? class_spec_for(controller, record) : NULL;
        g_autoptr(json_t) demand = spec ? demand_of(spec, vm_class_for(controller, spec)) : NULL;
        json_object_foreach (demand, resource, amount)
            demand_add(placed, resource, json_integer_value(amount));
    }
    json_t *offer = json_pack("{s:i}", "pods", MAX_INSTANCES);
    offer_room(controller, offer);
    offer_gpus(controller, placed, offer);
    offer_storage(controller, placed, offer);
    return offer;
}
