#include "gpu/request.h"

unsigned gpu_request_entries_like(const GpuRequest *request, unsigned entry)
{
    unsigned entries = 0;
    for (unsigned i = 0; i < request->count; i++)
        if (g_str_equal(request->classes[i].name, request->classes[entry].name))
            entries |= 1U << i;
    return entries;
}

unsigned gpu_request_served_by(const GpuRequest *request, const PciFunction *gpu)
{
    unsigned served = 0;
    for (unsigned entry = 0, asked = 0; entry < request->count; entry++) {
        if (asked >> entry & 1)
            continue;
        unsigned alike = gpu_request_entries_like(request, entry);
        asked |= alike;
        served |= gpu_class_matches(&request->classes[entry], gpu) ? alike : 0;
    }
    return served;
}
