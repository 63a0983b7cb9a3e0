#pragma once

#include "model/resources.h"

/* What an instance asks of a Node: whole numbers by the resource's name, with CPU in thousandths.
 */

#define GPUS_RESOURCE "dvpnode.io/gpus"
/* Disks that name no StorageClass. */
#define DEFAULT_STORAGE_RESOURCE "ephemeral-storage"

char *demand_gpu_resource(const char *class_name);
char *demand_storage_resource(const char *class_name);

/* `class_spec` is a valid DVPInstanceClass's. `vm_class` may be NULL. */
ResourceList demand_resources(const json_t *class_spec, const json_t *vm_class);
json_t *demand_of_disks(const json_t *class_spec);
json_t *demand_of(const json_t *class_spec, const json_t *vm_class);

void demand_add(json_t *demand, const char *resource, gint64 amount);
void demand_add_resources(json_t *demand, ResourceList resources);
gint64 demand_get(const json_t *demand, const char *resource);

/* As Kubernetes' quantities. */
json_t *demand_print(const json_t *demand);

/* Whether the quantities say the same, in whatever spelling. */
gboolean demand_is_printed_in(const json_t *demand, const json_t *quantities);
