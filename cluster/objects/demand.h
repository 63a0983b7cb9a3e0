/* Computes the resources that an instance requests from a Node. A demand is a JSON object that maps
 * resource names to integers, with CPU in millicores. */
#pragma once

#include "model/resources.h"

#define GPUS_RESOURCE "dvpnode.io/gpus"
/* The resource for disks that name no StorageClass. */
#define DEFAULT_STORAGE_RESOURCE "ephemeral-storage"

char *demand_gpu_resource(const char *class_name);
char *demand_storage_resource(const char *class_name);

/* `class_spec` must be the spec of a valid DVPInstanceClass. `vm_class` may be NULL. */
ResourceList demand_resources(const json_t *class_spec, const json_t *vm_class);
json_t *demand_of_disks(const json_t *class_spec);
json_t *demand_of(const json_t *class_spec, const json_t *vm_class);

void demand_add(json_t *demand, const char *resource, gint64 amount);
void demand_add_resources(json_t *demand, ResourceList resources);
gint64 demand_get(const json_t *demand, const char *resource);

/* Formats the amounts as Kubernetes quantities. */
json_t *demand_to_quantities(const json_t *demand);

/* Compares by value, regardless of the quantities' notation. */
gboolean demand_equals_quantities(const json_t *demand, const json_t *quantities);
