#pragma once

#include "model/sizing.h"

/* What machines compete for, apart from GPUs. */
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

/* What a machine of this size takes from a host, with QEMU's overhead. Auto is at its start. */
ResourceList resources_of_size(MachineSize size);

ResourceList resources_add(ResourceList a, ResourceList b);
ResourceList resources_subtract(ResourceList a, ResourceList b);
ResourceList resources_max(ResourceList a, ResourceList b);

/* By how much `need` exceeds `have`. What is not needed is never lacking. */
ResourceList resources_shortfall(ResourceList need, ResourceList have);
gboolean resources_are_zero(ResourceList resources);

/* As quantities by name. Beyond CPU and memory, it has those that `shown` has any of. */
json_t *resources_to_json(ResourceList resources, ResourceList shown);
ResourceList resources_from_json(const json_t *record);

/* A phrase such as "500m of CPU and 8Gi of memory", for the resources that `shown` has any of. */
char *resources_format(ResourceList resources, ResourceList shown);
