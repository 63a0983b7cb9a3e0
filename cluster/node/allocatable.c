/* Computes the Node's allocatable resources: the host's, less any use that no Pod accounts for. */
#include "api/quantity.h"
#include "api/status.h"
#include "base/text.h"
#include "cluster/node/controller.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"
#include "model/class_spec.h"
#include "model/storage_class.h"

enum {
    MAX_INSTANCES = 10 * 1000,
};

/* Returns NULL until the instance's class has been copied. */
static const InstanceClassSpec *class_spec_for(const NodeController *controller,
                                               const Instance *instance)
{
    if (typed_is_set(&instance->status.class_snapshot))
        return &instance->status.class_snapshot;
    const InstanceClass *class = as_instance_class(
        informer_get(controller->local[KIND_INSTANCE_CLASS], instance->spec.instance_class_name));
    return class ? &class->spec : NULL;
}

static const VmClass *vm_class_for(const NodeController *controller,
                                   const InstanceClassSpec *class_spec)
{
    return as_vm_class(informer_get(controller->local[KIND_VM_CLASS],
                                    class_spec->virtual_machine.virtual_machine_class_name));
}

/* Returns the cluster instance whose Pod accounts for this VM or disk, or NULL. */
static const Instance *find_instance_of(const NodeController *controller, const ObjectMeta *child)
{
    if (!child->owner_references.len)
        return NULL;
    const OwnerReference *owner = &child->owner_references.items[0];
    g_autofree char *key = cluster_key_for(child->namespace, owner->name);
    const Instance *instance = node_find_instance(controller, key);
    return instance && text_equal(instance->status.placement.local_uid, owner->uid) ? instance
                                                                                    : NULL;
}

static void add_cpu_and_memory(const NodeController *controller, json_t *allocatable)
{
    ResourceList left = resources_from_map(&node_host(controller)->status.allocatable);
    for (GList *each = informer_all(controller->local[KIND_VM]); each; each = each->next) {
        const Vm *vm = each->data;
        const Instance *instance = find_instance_of(controller, &vm->metadata);
        const InstanceClassSpec *spec = instance ? class_spec_for(controller, instance) : NULL;
        ResourceList counted =
            spec ? demand_resources(spec, vm_class_for(controller, spec)) : (ResourceList){ 0 };
        left = resources_subtract(
            left, resources_shortfall(resources_read(&vm->status.allocated), counted));
    }
    demand_add(allocatable, "cpu", 0);
    demand_add(allocatable, "memory", 0);
    demand_add_resources(allocatable, left);
}

static gboolean reserve_gpus(GpuReservations *reservations, const InstanceClassSpec *class_spec)
{
    g_autoptr(GPtrArray) names = gpu_class_names(&class_spec->virtual_machine.gpus);
    gboolean has_all = TRUE;
    for (guint i = 0; i < names->len; i++)
        has_all &= gpu_reservations_add(reservations, names->pdata[i]);
    return has_all;
}

static void add_free_gpus(const NodeController *controller, GpuReservations *reservations)
{
    /* A GPUClass's status lags slightly behind the VMs' statuses. */
    g_auto(TextList) held = { 0 };
    for (GList *each = informer_all(controller->local[KIND_VM]); each; each = each->next)
        list_foreach (gpu, &as_vm(each->data)->status.gpus)
            texts_add(&held, gpu->address);
    for (GList *each = informer_all(controller->local[KIND_GPU_CLASS]); each; each = each->next) {
        const GpuClass *class = each->data;
        list_foreach (gpu, &class->status.devices)
            if (gpu->available && !texts_contain(&held, gpu->address))
                gpu_reservations_add_device(reservations, object_name(class), gpu->address);
    }
}

static GpuReservations *build_reservations(const NodeController *controller, gboolean only_admitted)
{
    GpuReservations *reservations = gpu_reservations_new();
    add_free_gpus(controller, reservations);
    for (GList *each = informer_all(controller->instances); each; each = each->next) {
        const Instance *instance = each->data;
        g_autofree char *key = cluster_key(instance);
        const Vm *vm = as_vm(informer_get(controller->local[KIND_VM], key));
        if (node_find_instance(controller, key) &&
            (!only_admitted || instance->status.placement.local_uid) &&
            !OR_EMPTY(vm)->status.gpus.len)
            reserve_gpus(reservations, OR_EMPTY(class_spec_for(controller, instance)));
    }
    return reservations;
}

gboolean node_has_gpus_for(const NodeController *controller, const InstanceClassSpec *class_spec)
{
    g_autoptr(GpuReservations) reservations = build_reservations(controller, TRUE);
    return reserve_gpus(reservations, class_spec);
}

/* The total keeps the scheduler from allocating one device through two classes. */
static void add_gpus(const NodeController *controller, const json_t *placed, json_t *allocatable)
{
    g_autoptr(GpuReservations) reservations = build_reservations(controller, FALSE);
    for (GList *each = informer_all(controller->local[KIND_GPU_CLASS]); each; each = each->next) {
        const GpuClass *class = each->data;
        const char *name = object_name(class);
        g_autofree char *resource = demand_gpu_resource(name);
        if (class->status.total)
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
static GHashTable *list_storage(const NodeController *controller)
{
    GHashTable *ready = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (GList *each = informer_all(controller->local[KIND_STORAGE_CLASS]); each;
         each = each->next) {
        StorageClass *class = each->data;
        g_ptr_array_add(all, class);
        if (condition_is_true(class, "Ready"))
            g_hash_table_insert(ready, demand_storage_resource(object_name(class)), class);
    }
    const StorageClass *default_class = storage_class_default(all);
    if (condition_is_true(default_class, "Ready"))
        g_hash_table_insert(ready, g_strdup(DEFAULT_STORAGE_RESOURCE), (gpointer)default_class);
    return ready;
}

static gboolean is_on_same_device(const StorageClass *a, const StorageClass *b)
{
    return a->status.has_device == b->status.has_device && a->status.device == b->status.device;
}

/* Classes may share a file system, so each advertises only the space that no other class uses. */
static void add_storage(const NodeController *controller, const json_t *placed, json_t *allocatable)
{
    g_autoptr(json_t) used = json_deep_copy(placed);
    for (GList *each = informer_all(controller->local[KIND_DISK]); each; each = each->next) {
        const Volume *disk = each->data;
        g_autofree char *resource = demand_storage_resource(disk->status.storage_class_name);
        if (!find_instance_of(controller, &disk->metadata))
            demand_add(used, resource, quantity_bytes(disk->status.capacity));
    }
    g_autoptr(GHashTable) classes = list_storage(controller);
    g_autofree const char **resources =
        (const char **)g_hash_table_get_keys_as_array(classes, NULL);
    for (const char **resource = resources; *resource; resource++) {
        const StorageClass *class = g_hash_table_lookup(classes, *resource);
        gint64 left = quantity_bytes(class->status.capacity) + demand_get(placed, *resource);
        for (const char **other = resources; *other; other++)
            if (is_on_same_device(class, g_hash_table_lookup(classes, *other)))
                left -= demand_get(used, *other);
        demand_add(allocatable, *resource, MAX(left, 0));
    }
}

json_t *node_allocatable(const NodeController *controller)
{
    g_autoptr(json_t) placed = json_object();
    for (GList *each = informer_all(controller->instances); each; each = each->next) {
        const Instance *instance = each->data;
        const InstanceClassSpec *spec = text_equal(instance->status.host, controller->name)
                                            ? class_spec_for(controller, instance)
                                            : NULL;
        g_autoptr(json_t) demand = spec ? demand_of(spec, vm_class_for(controller, spec)) : NULL;
        demand_add_all(placed, demand);
    }
    json_t *allocatable = json_pack("{s:i}", "pods", MAX_INSTANCES);
    add_cpu_and_memory(controller, allocatable);
    add_gpus(controller, placed, allocatable);
    add_storage(controller, placed, allocatable);
    return allocatable;
}
