/* Computes the Node's allocatable resources: the host's, less any use that no Pod accounts for. */
#include "api/quantity.h"
#include "api/status.h"
#include "cluster/node/controller.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"

enum {
    MAX_INSTANCES = 10 * 1000,
};

/* Returns NULL until the instance's class has been copied. */
static json_t *class_spec_for(const NodeController *controller, const json_t *instance)
{
    json_t *snapshot = json_at(instance, "status.classSnapshot");
    const char *name = json_text_at(instance, "spec.instanceClassName");
    return snapshot ? snapshot
                    : json_at(informer_get(controller->local[KIND_INSTANCE_CLASS], name), "spec");
}

static json_t *vm_class_for(const NodeController *controller, const json_t *class_spec)
{
    return informer_get(controller->local[KIND_VM_CLASS],
                        json_text_at(class_spec, "virtualMachine.virtualMachineClassName"));
}

/* Returns the cluster instance whose Pod accounts for this VM or disk, or NULL. */
static json_t *find_instance_of(const NodeController *controller, const json_t *child)
{
    json_t *owner = json_array_get(json_at(child, "metadata.ownerReferences"), 0);
    g_autofree char *key = cluster_key_for(object_namespace(child), json_text_at(owner, "name"));
    json_t *instance = node_find_instance(controller, key);
    return owner && json_same(json_at(instance, PLACEMENT_LOCAL_UID), json_at(owner, "uid"))
               ? instance
               : NULL;
}

static void add_cpu_and_memory(const NodeController *controller, json_t *allocatable)
{
    ResourceList left = resources_from_json(json_at(node_host(controller), "status.allocatable"));
    const char *key;
    json_t *vm;
    json_object_foreach (informer_all(controller->local[KIND_VM]), key, vm) {
        json_t *instance = find_instance_of(controller, vm);
        json_t *spec = instance ? class_spec_for(controller, instance) : NULL;
        ResourceList counted =
            spec ? demand_resources(spec, vm_class_for(controller, spec)) : (ResourceList){ 0 };
        left = resources_subtract(
            left,
            resources_shortfall(resources_from_json(json_at(vm, "status.allocated")), counted));
    }
    demand_add(allocatable, "cpu", 0);
    demand_add(allocatable, "memory", 0);
    demand_add_resources(allocatable, left);
}

static gboolean reserve_gpus(GpuReservations *reservations, const json_t *class_spec)
{
    g_autoptr(GPtrArray) names = object_gpu_class_names(json_at(class_spec, "virtualMachine.gpus"));
    gboolean has_all = TRUE;
    for (guint i = 0; i < names->len; i++)
        has_all &= gpu_reservations_add(reservations, names->pdata[i]);
    return has_all;
}

static GpuReservations *build_reservations(const NodeController *controller, gboolean only_admitted)
{
    /* A GPUClass's status lags slightly behind the VMs' statuses. */
    g_autoptr(json_t) held = json_array();
    const char *key;
    size_t i;
    json_t *object, *gpu;
    json_object_foreach (informer_all(controller->local[KIND_VM]), key, object)
        json_array_foreach (json_at(object, "status.gpus"), i, gpu)
            json_array_append(held, json_at(gpu, "address"));

    GpuReservations *reservations = gpu_reservations_new();
    json_object_foreach (informer_all(controller->local[KIND_GPU_CLASS]), key, object)
        json_array_foreach (json_at(object, "status.devices"), i, gpu)
            if (json_is_true(json_at(gpu, "available")) &&
                !json_array_has_text(held, json_text_at(gpu, "address")))
                gpu_reservations_add_device(reservations, key, json_text_at(gpu, "address"));
    json_object_foreach (informer_all(controller->instances), key, object)
        if (node_find_instance(controller, key) &&
            (!only_admitted || json_at(object, PLACEMENT_LOCAL_UID)) &&
            !json_array_size(json_at(informer_get(controller->local[KIND_VM], key), "status.gpus")))
            reserve_gpus(reservations, class_spec_for(controller, object));
    return reservations;
}

gboolean node_has_gpus_for(const NodeController *controller, const json_t *class_spec)
{
    g_autoptr(GpuReservations) reservations = build_reservations(controller, TRUE);
    return reserve_gpus(reservations, class_spec);
}

/* The total keeps the scheduler from allocating one device through two classes. */
static void add_gpus(const NodeController *controller, const json_t *placed, json_t *allocatable)
{
    g_autoptr(GpuReservations) reservations = build_reservations(controller, FALSE);
    const char *name;
    json_t *class;
    json_object_foreach (informer_all(controller->local[KIND_GPU_CLASS]), name, class) {
        g_autofree char *resource = demand_gpu_resource(name);
        if (json_integer_at(class, "status.total"))
            demand_add(allocatable, resource,
                       demand_get(placed, resource) +
                           gpu_reservations_count_free(reservations, name));
    }
    gint64 total =
        demand_get(placed, GPUS_RESOURCE) + gpu_reservations_count_free(reservations, NULL);
    if (total)
        demand_add(allocatable, GPUS_RESOURCE, total);
}

/* Returns the ready StorageClasses by resource name. The default class appears twice. */
static json_t *list_storage(const NodeController *controller)
{
    json_t *classes = json_object(), *class;
    const char *name, *default_name = BUILTIN_STORAGE_CLASS;
    json_object_foreach (informer_all(controller->local[KIND_STORAGE_CLASS]), name, class) {
        g_autofree char *resource = demand_storage_resource(name);
        if (condition_is_true(json_at(class, "status"), "Ready"))
            json_object_set(classes, resource, class);
        if (g_strcmp0(object_annotation(class, DEFAULT_CLASS_ANNOTATION), "true") == 0 &&
            g_str_equal(default_name, BUILTIN_STORAGE_CLASS))
            default_name = name;
    }
    g_autofree char *resource = demand_storage_resource(default_name);
    json_object_set(classes, DEFAULT_STORAGE_RESOURCE, json_object_get(classes, resource));
    return classes;
}

/* Classes may share a file system, so each advertises only the space that no other class uses. */
static void add_storage(const NodeController *controller, const json_t *placed, json_t *allocatable)
{
    g_autoptr(json_t) classes = list_storage(controller), used = json_deep_copy(placed);
    const char *key, *resource;
    json_t *disk, *class, *other;
    json_object_foreach (informer_all(controller->local[KIND_DISK]), key, disk) {
        g_autofree char *disk_resource =
            demand_storage_resource(json_text_at(disk, "status.storageClassName"));
        if (!find_instance_of(controller, disk))
            demand_add(used, disk_resource, quantity_bytes(json_text_at(disk, "status.capacity")));
    }
    json_object_foreach (classes, resource, class) {
        gint64 left =
            quantity_bytes(json_text_at(class, "status.capacity")) + demand_get(placed, resource);
        json_object_foreach (classes, key, other)
            if (json_same_at(class, other, "status.device"))
                left -= demand_get(used, key);
        demand_add(allocatable, resource, MAX(left, 0));
    }
}

json_t *node_allocatable(const NodeController *controller)
{
    g_autoptr(json_t) placed = json_object();
    const char *key, *resource;
    json_t *instance, *amount;
    json_object_foreach (informer_all(controller->instances), key, instance) {
        json_t *spec =
            node_find_instance(controller, key) ? class_spec_for(controller, instance) : NULL;
        g_autoptr(json_t) demand = spec ? demand_of(spec, vm_class_for(controller, spec)) : NULL;
        json_object_foreach (demand, resource, amount)
            demand_add(placed, resource, json_integer_value(amount));
    }
    json_t *allocatable = json_pack("{s:i}", "pods", MAX_INSTANCES);
    add_cpu_and_memory(controller, allocatable);
    add_gpus(controller, placed, allocatable);
    add_storage(controller, placed, allocatable);
    return allocatable;
}
