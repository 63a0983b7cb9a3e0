#include "gpu/request.h"

unsigned gpu_request_entries_of_class(const GpuRequest *request, unsigned entry)
{
    unsigned entries = 0;
    for (unsigned i = 0; i < request->count; i++)
        if (g_str_equal(object_name(request->classes[i]), object_name(request->classes[entry])))
            entries |= 1U << i;
    return entries;
}

unsigned gpu_request_entries_matching(const GpuRequest *request, const PciFunction *gpu)
{
    unsigned matching = 0;
    for (unsigned entry = 0, checked = 0; entry < request->count; entry++) {
        if (checked >> entry & 1)
            continue;
        unsigned same_class = gpu_request_entries_of_class(request, entry);
        checked |= same_class;
        matching |= gpu_class_matches(request->classes[entry], gpu) ? same_class : 0;
    }
    return matching;
}
