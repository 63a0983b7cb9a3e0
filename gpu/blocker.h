#pragma once

#include <glib.h>

/* Why a device, or a request for some, cannot be had. A request's message reads on from the name
 * of its machine. */
typedef struct {
    const char *state; /* One word. */
    char *message;
    char *tip;
    gboolean permanent; /* It follows from the hardware or the settings, not from who uses what. */
} GpuBlocker;

GpuBlocker *gpu_blocker_new(const char *state, const char *tip, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void gpu_blocker_free(GpuBlocker *blocker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuBlocker, gpu_blocker_free)
