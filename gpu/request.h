/* A VM's request for GPUs. It has one entry, which names a GPUClass, for each GPU. */
#pragma once

#include "gpu/class.h"
#include "gpu/placement.h"

/* A set from [gpu-sets]: GPUs and switches that are assigned to one VM together. */
typedef struct {
    char *name;
    GStrv addresses;
} GpuSet;

typedef struct {
    const GpuClass *classes[MAX_GPUS]; /* One for each GPU. */
    unsigned count;
    const GPtrArray *kept; /* The functions that the VM currently holds, or NULL. */
    const GPtrArray *sets; /* GpuSets. If a GPU model is in one, it is assigned only in sets. */
} GpuRequest;

/* Returns a bit for each entry that names the same class as `entry`. */
unsigned gpu_request_entries_of_class(const GpuRequest *request, unsigned entry);
/* Returns a bit for each entry whose class matches `gpu`. */
unsigned gpu_request_entries_matching(const GpuRequest *request, const PciFunction *gpu);
