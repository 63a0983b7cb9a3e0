#pragma once

#include "base/json.h"
#include "gpu/pci.h"

/* A GPUClass. It borrows from the object. An absent or empty list asks for nothing. */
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

/* A GPUClass for each model among `gpus`, named after it. */
json_t *gpu_class_suggest(const GPtrArray *gpus);
