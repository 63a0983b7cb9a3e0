/* The agent's live view of its host: libvirt, the GPUs, and who holds which resources. */
#pragma once

#include "agent/runtime/runtime.h"

typedef struct Hypervisor Hypervisor;
typedef struct GpuPool GpuPool;
typedef struct ResourceAllocator ResourceAllocator;

/* For the main thread only. */
struct HostState {
    Runtime *runtime;
    const char *boot_id;
    gint64 started_us; /* When the agent started. Monotonic. */
    Hypervisor *hypervisor;
    GpuPool *gpus;
    ResourceAllocator *allocator;
};
