#include "gpu/blocker.h"

GpuBlocker *gpu_blocker_new(const char *state, const char *tip, const char *format, ...)
{
    GpuBlocker *blocker = g_new(GpuBlocker, 1);
    va_list arguments;
    va_start(arguments, format);
    *blocker = (GpuBlocker){ state, g_strdup_vprintf(format, arguments), g_strdup(tip) };
    va_end(arguments);
    return blocker;
}

void gpu_blocker_free(GpuBlocker *blocker)
{
    if (!blocker)
        return;
    g_free(blocker->message);
    g_free(blocker->tip);
    g_free(blocker);
}
