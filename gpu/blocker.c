#include "gpu/blocker.h"

GpuRefusal *gpu_refusal_new(const char *state, const char *tip, const char *format, ...)
{
    GpuRefusal *refusal = g_new(GpuRefusal, 1);
    va_list arguments;
    va_start(arguments, format);
    *refusal = (GpuRefusal){ state, g_strdup_vprintf(format, arguments), g_strdup(tip) };
    va_end(arguments);
    return refusal;
}

void gpu_refusal_free(GpuRefusal *refusal)
{
    if (!refusal)
        return;
    g_free(refusal->message);
    g_free(refusal->tip);
    g_free(refusal);
}
