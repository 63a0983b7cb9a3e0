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
ResourceList demand_resources(const InstanceClassSpec *class_spec, const VmClass *vm_class);
json_t *demand_of_disks(const InstanceClassSpec *class_spec);
json_t *demand_of(const InstanceClassSpec *class_spec, const VmClass *vm_class);

void demand_add(json_t *demand, const char *resource, gint64 amount);
void demand_add_all(json_t *demand, const json_t *other);
void demand_add_resources(json_t *demand, ResourceList resources);
gint64 demand_get(const json_t *demand, const char *resource);

/* Replaces `quantities` with the amounts, formatted as Kubernetes quantities. */
void demand_to_quantities(const json_t *demand, TextMap *quantities);

/* Compares by value, regardless of the quantities' notation. */
gboolean demand_equals_quantities(const json_t *demand, const TextMap *quantities);
