/* Matches GPUs against the selector of a GPUClass, and suggests classes for a host's GPUs. */
#pragma once

#include "base/json.h"
#include "gpu/pci.h"

/* Borrows from the GPUClass object. An absent or empty list does not restrict the match. */
typedef struct {
    const char *name;
    const json_t *pci_ids;
    const json_t *manufacturers;
    const json_t *include_names;
    const json_t *exclude_names;
    const json_t *addresses;
    gboolean virtual_functions;
} GpuClass;

GpuClass gpu_class_read(const json_t *object);
gboolean gpu_class_matches(const GpuClass *class, const PciFunction *gpu);

/* Returns an array with a GPUClass for each model in `gpus`, named after the model. */
json_t *gpu_class_suggest(const GPtrArray *gpus);
