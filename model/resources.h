/* Amounts of the host resources that VMs compete for (other than GPUs), and arithmetic on them. */
#pragma once

#include "model/sizing.h"

typedef enum {
    RESOURCE_CPU, /* In thousandths of a shared core. */
    RESOURCE_MEMORY,
    RESOURCE_DEDICATED_CORES,
    RESOURCE_HUGEPAGES_2M, /* In bytes, like memory. */
    RESOURCE_HUGEPAGES_1G,
    RESOURCE_COUNT,
} Resource;

typedef struct {
    gint64 of[RESOURCE_COUNT];
} ResourceList;

/* Returns the resources that a VM of this size needs, including QEMU's overhead. An Auto fraction
 * counts as its initial value. */
ResourceList resources_of_size(MachineSize size);

ResourceList resources_add(ResourceList a, ResourceList b);
ResourceList resources_subtract(ResourceList a, ResourceList b);
ResourceList resources_max(ResourceList a, ResourceList b);

/* Returns the amounts by which `need` exceeds `have`. A resource that is not needed gives 0, even
 * if `have` is negative. */
ResourceList resources_shortfall(ResourceList need, ResourceList have);
gboolean resources_are_zero(ResourceList resources);

/* Returns the key of a resource in a map. */
const char *resource_key(Resource resource);

/* Replaces a map with quantities: CPU, memory, and each other resource that is nonzero in `shown`.
 */
void resources_to_map(TextMap *map, ResourceList resources, ResourceList shown);
ResourceList resources_from_map(const TextMap *map);

/* The same for an Allocation or a QueueEntry, whose other fields are left alone. */
#define resources_write(claim, resources) resources_to_fields(TYPE_OF(claim), claim, resources)
#define resources_read(claim) resources_from_fields(TYPE_OF(claim), claim)
void resources_to_fields(const TypeInfo *type, gpointer claim, ResourceList resources);
ResourceList resources_from_fields(const TypeInfo *type, gconstpointer claim);

/* Formats the resources that are nonzero in `shown`, as in "500m of CPU and 8Gi of memory". */
char *resources_format(ResourceList resources, ResourceList shown);
