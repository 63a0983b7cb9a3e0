/* A GpuBlocker explains why a device cannot be assigned, or why a GPU request cannot be met. */
#pragma once

#include "api/typed.h"

typedef enum {
    GPU_FREE,
    /* Caused by the hardware or the configuration. */
    GPU_BOOT_DISPLAY,
    GPU_NO_IOMMU,
    GPU_HAS_VIRTUAL_FUNCTIONS,
    GPU_RESERVED,
    GPU_SHARED_IOMMU_GROUP,
    /* Caused by current use. */
    GPU_SET_ASIDE,
    GPU_USED_BY_OTHER_DOMAIN,
    GPU_BUSY,
    GPU_HELD,
} GpuState;

typedef struct {
    Reason reason;  /* Only for a request. */
    GpuState state; /* Only for a device. */
    char *message;  /* For a request, the caller prepends the VM's name: "needs 2 GPUs ...". */
    char *tip;
    gboolean permanent; /* Caused by the hardware or the configuration, not by current use. */
} GpuBlocker;

GpuBlocker *gpu_request_blocker_new(Reason reason, const char *tip, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
GpuBlocker *gpu_device_blocker_new(GpuState state, const char *tip, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Returns a device's state for display, such as "Busy". It is "Free" if `blocker` is NULL. */
const char *gpu_state_name(const GpuBlocker *blocker);

void gpu_blocker_free(GpuBlocker *blocker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuBlocker, gpu_blocker_free)
