#pragma once

#include "gpu/class.h"
#include "gpu/placement.h"

/* GPUs that may go to one machine, and the switches that go with them. */
typedef struct {
    char *name;
    GStrv addresses;
} GpuSet;

typedef struct {
    GpuClass classes[MAX_GPUS]; /* One for each GPU. */
    unsigned count;
    const GPtrArray *kept; /* The functions that the machine has now, or NULL. */
    const GPtrArray *sets; /* A model that is in any of these is given out only as one of them. */
} GpuRequest;

/* Both give a bit for each entry: those that name this one's class, and those that take the GPU. */
unsigned gpu_request_entries_like(const GpuRequest *request, unsigned entry);
unsigned gpu_request_served_by(const GpuRequest *request, const PciFunction *gpu);
