#include "model/resources.h"

#include "api/quantity.h"
#include "model/cpu.h"
#include "model/fraction.h"

enum {
    /* QEMU itself, its firmware and display, and each vCPU's thread and tables. */
    OVERHEAD_MIB = 160,
    OVERHEAD_MIB_PER_VCPU = 8,
    BYTES_PER_PAGE_TABLE_BYTE = 512,
};

/* A cap that exceeds any host's memory, and is low enough that sums cannot overflow. */
#define MAX_COUNTED_KIB (1024 * GIB)

static const struct {
    const char *key, *noun;
} resource_table[RESOURCE_COUNT] = {
    { "cpu", "of CPU" },
    { "memory", "of memory" },
    { "dedicatedCores", "dedicated cores" },
    { "hugepages-2Mi", "of 2Mi hugepages" },
    { "hugepages-1Gi", "of 1Gi hugepages" },
};

const char *resource_key(Resource resource)
{
    return resource_table[resource].key;
}

ResourceList resources_of_size(MachineSize size)
{
    ResourceList resources = { 0 };
    FractionSteps steps = fraction_steps(size.policy);
    unsigned millicpu = size.cores * (size.percent ? size.percent : fraction_start(&steps)) * 10;
    /* CPU shares are rounded up, and the VM competes with the rounded value, so count that. */
    if (size.dedicated)
        resources.of[RESOURCE_DEDICATED_CORES] = size.cores;
    else
        resources.of[RESOURCE_CPU] = MAX(millicpu, cpu_shares(millicpu) * MILLICPU_PER_SHARE);

    gint64 bytes = MIN(quantity_round_up(size.memory_bytes, KIB) / KIB, MAX_COUNTED_KIB) * KIB;
    resources.of[RESOURCE_MEMORY] = (OVERHEAD_MIB + OVERHEAD_MIB_PER_VCPU * size.cores) * MIB +
                                    bytes / BYTES_PER_PAGE_TABLE_BYTE;
    resources.of[g_strcmp0(size.hugepages, "2Mi") == 0   ? RESOURCE_HUGEPAGES_2M
                 : g_strcmp0(size.hugepages, "1Gi") == 0 ? RESOURCE_HUGEPAGES_1G
                                                         : RESOURCE_MEMORY] += bytes;
    resources.of[RESOURCE_MEMORY] = quantity_round_up(resources.of[RESOURCE_MEMORY], MIB);
    return resources;
}

ResourceList resources_add(ResourceList a, ResourceList b)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        a.of[each] += b.of[each];
    return a;
}

ResourceList resources_subtract(ResourceList a, ResourceList b)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        a.of[each] -= b.of[each];
    return a;
}

ResourceList resources_max(ResourceList a, ResourceList b)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        a.of[each] = MAX(a.of[each], b.of[each]);
    return a;
}

ResourceList resources_shortfall(ResourceList need, ResourceList have)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        need.of[each] = need.of[each] > 0 ? MAX(need.of[each] - have.of[each], 0) : 0;
    return need;
}

gboolean resources_are_zero(ResourceList resources)
{
    return memcmp(&resources, &(ResourceList){ 0 }, sizeof resources) == 0;
}

static char *format_amount(Resource resource, gint64 amount)
{
    amount = MAX(amount, 0);
    if (resource == RESOURCE_CPU && amount % 1000)
        return g_strdup_printf("%" G_GINT64_FORMAT "m", amount);
    if (resource == RESOURCE_CPU || resource == RESOURCE_DEDICATED_CORES)
        return g_strdup_printf("%" G_GINT64_FORMAT, amount / (resource == RESOURCE_CPU ? 1000 : 1));
    return quantity_format(amount);
}

static char *format_if_shown(Resource resource, ResourceList resources, ResourceList shown)
{
    return resource <= RESOURCE_MEMORY || shown.of[resource]
               ? format_amount(resource, resources.of[resource])
               : NULL;
}

static gint64 parse_amount(Resource resource, const char *text)
{
    gint64 amount = quantity_bytes(text);
    if (resource == RESOURCE_CPU)
        quantity_parse_milli(text, &amount);
    return amount;
}

void resources_to_map(TextMap *map, ResourceList resources, ResourceList shown)
{
    typed_clear(map);
    for (Resource each = 0; each < RESOURCE_COUNT; each++) {
        g_autofree char *text = format_if_shown(each, resources, shown);
        map_set(map, resource_table[each].key, text);
    }
}

ResourceList resources_from_map(const TextMap *map)
{
    ResourceList resources;
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        resources.of[each] = parse_amount(each, map_get(map, resource_table[each].key));
    return resources;
}

static const char **field_of(const TypeInfo *type, gconstpointer claim, Resource resource)
{
    return (const char **)((const char *)type_or_empty(claim, type->size) +
                           type_find_field(type, resource_table[resource].key)->offset);
}

void resources_to_fields(const TypeInfo *type, gpointer claim, ResourceList resources)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        text_take(field_of(type, claim, each), format_if_shown(each, resources, resources));
}

ResourceList resources_from_fields(const TypeInfo *type, gconstpointer claim)
{
    ResourceList resources;
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        resources.of[each] = parse_amount(each, *field_of(type, claim, each));
    return resources;
}

char *resources_format(ResourceList resources, ResourceList shown)
{
    GString *phrase = g_string_new(NULL);
    for (Resource each = 0; each < RESOURCE_COUNT; each++) {
        g_autofree char *text = format_amount(each, resources.of[each]);
        if (shown.of[each])
            g_string_append_printf(phrase, "%s%s %s", phrase->len ? " and " : "", text,
                                   resource_table[each].noun);
    }
    return g_string_free(phrase, FALSE);
}
