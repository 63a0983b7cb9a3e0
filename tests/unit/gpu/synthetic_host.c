#include "tests/unit/gpu/synthetic_host.h"

#include "api/quantity.h"

GPtrArray *made_up_functions(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)pci_function_free);
}

PciFunction *made_up_gpu(GPtrArray *functions, Candidate seat)
{
    /* Each root bus has a PCI domain to itself, so that no bus number is used twice. */
    g_autofree char *way = g_strdup_printf(
        "pci%04x:00/%04x:00:%02x.0/%04x:%02x:00.0/%04x:%02x:%02x.0/%04x:%02x:00.0/%04x:%02x:%02x.0/"
        "%04x:%02x:00.0",
        seat.root, seat.root, seat.top, seat.root, 0x01 + seat.top, seat.root, 0x08 + seat.top,
        seat.low % 32, seat.root, 0x10 + seat.low % 32, seat.root, 0x30 + seat.low % 32, seat.slot,
        seat.root, 0x50 + functions->len);
    PciFunction *gpu = pci_function_new(way, 0x10de, 0x2330, 0x0302);
    gpu->numa_node = (int)seat.node;
    gpu->iommu_group = (int)functions->len;
    gpu->manufacturer = g_strdup("NVIDIA Corporation");
    gpu->name = g_strdup("GH100 [H100 SXM5 80GB]");
    gpu->bars[2] = (PciBar){ BAR_MEM64_PREFETCH, 128 * GIB };
    g_ptr_array_add(functions, gpu);
    return gpu;
}
