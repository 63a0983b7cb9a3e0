/* A GpuBlocker explains why a device cannot be assigned, or why a GPU request cannot be met. */
#pragma once

#include <glib.h>

typedef struct {
    const char *state; /* One CamelCase word, such as "Busy". */
    char *message;     /* For a request, the caller prepends the VM's name: "needs 2 GPUs ...". */
    char *tip;
    gboolean permanent; /* Caused by the hardware or the configuration, not by current use. */
} GpuBlocker;

GpuBlocker *gpu_blocker_new(const char *state, const char *tip, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void gpu_blocker_free(GpuBlocker *blocker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuBlocker, gpu_blocker_free)
