#include "gpu/blocker.h"

G_GNUC_PRINTF(2, 0)
static GpuBlocker *blocker_new(const char *tip, const char *format, va_list arguments)
{
    GpuBlocker *blocker = g_new(GpuBlocker, 1);
    *blocker = (GpuBlocker){ .message = g_strdup_vprintf(format, arguments), .tip = g_strdup(tip) };
    return blocker;
}

GpuBlocker *gpu_request_blocker_new(Reason reason, const char *tip, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GpuBlocker *blocker = blocker_new(tip, format, arguments);
    va_end(arguments);
    blocker->reason = reason;
    return blocker;
}

GpuBlocker *gpu_device_blocker_new(GpuState state, const char *tip, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GpuBlocker *blocker = blocker_new(tip, format, arguments);
    va_end(arguments);
    blocker->state = state;
    return blocker;
}

const char *gpu_state_name(const GpuBlocker *blocker)
{
    static const char *const names[] = {
        [GPU_FREE] = "Free",          [GPU_BOOT_DISPLAY] = "BootDisplay",
        [GPU_NO_IOMMU] = "NoIOMMU",   [GPU_HAS_VIRTUAL_FUNCTIONS] = "HasVirtualFunctions",
        [GPU_RESERVED] = "Reserved",  [GPU_SHARED_IOMMU_GROUP] = "SharedIOMMUGroup",
        [GPU_SET_ASIDE] = "SetAside", [GPU_USED_BY_OTHER_DOMAIN] = "UsedByOtherDomain",
        [GPU_BUSY] = "Busy",          [GPU_HELD] = "Held",
    };
    return names[blocker ? blocker->state : GPU_FREE];
}

void gpu_blocker_free(GpuBlocker *blocker)
{
    if (!blocker)
        return;
    g_free(blocker->message);
    g_free(blocker->tip);
    g_free(blocker);
}
