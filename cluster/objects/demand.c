#include "cluster/objects/demand.h"

#include "api/object.h"
#include "api/quantity.h"
#include "base/text.h"
#include "model/class_spec.h"

enum {
    MAX_RESOURCE_NAME = 63,
    DIGEST_LENGTH = 10,
};

/* More than any host has, and small enough that sums cannot overflow. */
#define MAX_AMOUNT (1024 * 1024 * GIB)

static const char *const node_resource_names[RESOURCE_COUNT] = {
    [RESOURCE_CPU] = "cpu",
    [RESOURCE_MEMORY] = "memory",
    [RESOURCE_DEDICATED_CORES] = "dvpnode.io/dedicated-cores",
    [RESOURCE_HUGEPAGES_2M] = "hugepages-2Mi",
    [RESOURCE_HUGEPAGES_1G] = "hugepages-1Gi",
};

static char *build_resource_name(const char *prefix, const char *name)
{
    if (strlen(name) <= MAX_RESOURCE_NAME)
        return g_strconcat(prefix, name, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s%.*s_%.*s", prefix, MAX_RESOURCE_NAME - DIGEST_LENGTH - 1, name,
                           DIGEST_LENGTH, digest);
}

char *demand_gpu_resource(const char *class_name)
{
    return build_resource_name("gpu.dvpnode.io/", class_name);
}

char *demand_storage_resource(const char *class_name)
{
    return text_is_empty(class_name) ? g_strdup(DEFAULT_STORAGE_RESOURCE)
                                     : build_resource_name("storage.dvpnode.io/", class_name);
}

gint64 demand_get(const json_t *demand, const char *resource)
{
    return json_integer_value(json_object_get(demand, resource));
}

void demand_add(json_t *demand, const char *resource, gint64 amount)
{
    gint64 sum = demand_get(demand, resource) + MIN(amount, MAX_AMOUNT);
    json_object_set_new(demand, resource, json_integer(MIN(sum, MAX_AMOUNT)));
}

void demand_add_all(json_t *demand, const json_t *other)
{
    const char *resource;
    json_t *amount;
    json_object_foreach ((json_t *)other, resource, amount)
        demand_add(demand, resource, json_integer_value(amount));
}

void demand_add_resources(json_t *demand, ResourceList resources)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        if (resources.of[each] > 0)
            demand_add(demand, node_resource_names[each], resources.of[each]);
}

ResourceList demand_resources(const InstanceClassSpec *class_spec, const VmClass *vm_class)
{
    const InstanceClass class = { .kind = &kinds[KIND_INSTANCE_CLASS], .spec = *class_spec };
    return resources_of_size(sizing_read(&class, vm_class));
}

json_t *demand_of_disks(const InstanceClassSpec *class_spec)
{
    json_t *demand = json_object();
    g_autoptr(GArray) disks = class_spec_disks(class_spec);
    for (guint i = 0; i < disks->len; i++) {
        const DiskTemplate *disk = g_array_index(disks, ClassDisk, i).entry;
        g_autofree char *resource = demand_storage_resource(disk->storage_class);
        demand_add(demand, resource, class_disk_bytes(disk));
    }
    return demand;
}

json_t *demand_of(const InstanceClassSpec *class_spec, const VmClass *vm_class)
{
    json_t *demand = demand_of_disks(class_spec);
    demand_add_resources(demand, demand_resources(class_spec, vm_class));

    g_autoptr(GPtrArray) gpus = gpu_class_names(&class_spec->virtual_machine.gpus);
    for (guint i = 0; i < gpus->len; i++) {
        g_autofree char *resource = demand_gpu_resource(gpus->pdata[i]);
        demand_add(demand, resource, 1);
        demand_add(demand, GPUS_RESOURCE, 1);
    }
    return demand;
}

void demand_to_quantities(const json_t *demand, TextMap *quantities)
{
    typed_clear(quantities);
    json_t *amount;
    const char *resource;
    json_object_foreach ((json_t *)demand, resource, amount) {
        gint64 number = json_integer_value(amount);
        g_autofree char *text = g_str_equal(resource, "cpu")
                                    ? g_strdup_printf("%" G_GINT64_FORMAT "m", number)
                                : number >= MIB ? quantity_format(number)
                                                : g_strdup_printf("%" G_GINT64_FORMAT, number);
        map_set(quantities, resource, text);
    }
}

gboolean demand_equals_quantities(const json_t *demand, const TextMap *quantities)
{
    const char *resource;
    json_t *amount;
    json_object_foreach ((json_t *)demand, resource, amount) {
        const char *text = map_get(quantities, resource);
        gint64 number = quantity_bytes(text);
        if (g_str_equal(resource, "cpu"))
            quantity_parse_milli(text, &number);
        if (!text || number != json_integer_value(amount))
            return FALSE;
    }
    return json_object_size(demand) == quantities->len;
}
