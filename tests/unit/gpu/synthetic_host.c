#include "tests/unit/gpu/synthetic_host.h"

#include "api/quantity.h"

GPtrArray *synthetic_functions(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)pci_function_free);
}

PciFunction *synthetic_gpu(GPtrArray *functions, GpuPosition position)
{
    /* Each root bus has its own PCI domain, so that no bus number is used twice. */
    g_autofree char *sysfs_path = g_strdup_printf(
        "pci%04x:00/%04x:00:%02x.0/%04x:%02x:00.0/%04x:%02x:%02x.0/%04x:%02x:00.0/%04x:%02x:%02x.0/"
        "%04x:%02x:00.0",
        position.root, position.root, position.top, position.root, 0x01 + position.top,
        position.root, 0x08 + position.top, position.low % 32, position.root,
        0x10 + position.low % 32, position.root, 0x30 + position.low % 32, position.slot,
        position.root, 0x50 + functions->len);
    PciFunction *gpu = pci_function_new(sysfs_path, 0x10de, 0x2330, 0x0302);
    gpu->numa_node = (int)position.node;
    gpu->iommu_group = (int)functions->len;
    gpu->manufacturer = g_strdup("NVIDIA Corporation");
    gpu->name = g_strdup("GH100 [H100 SXM5 80GB]");
    gpu->bars[2] = (PciBar){ BAR_MEM64_PREFETCH, 128 * GIB };
    g_ptr_array_add(functions, gpu);
    return gpu;
}
