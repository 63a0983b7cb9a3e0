#include "gpu/pci.h"

enum {
    VENDOR_NVIDIA = 0x10de,
    CLASS_DISPLAY = 0x03,
    CLASS_ACCELERATOR = 0x12,
    CLASS_HOST_BRIDGE = 0x0600,
    CLASS_PCI_BRIDGE = 0x0604,
    CLASS_OTHER_BRIDGE = 0x0680,
};

PciFunction *pci_function_new(const char *sysfs_path, guint16 vendor, guint16 device,
                              guint16 class_code)
{
    PciFunction *function = g_new(PciFunction, 1);
    *function = (PciFunction){
        .vendor = vendor,
        .device = device,
        .class_code = class_code,
        .bridges = g_strsplit(sysfs_path + strlen("pci"), "/", -1),
        .numa_node = PCI_UNKNOWN,
        .iommu_group = PCI_UNKNOWN,
        .group = g_ptr_array_new(),
        .companions = g_ptr_array_new(),
    };
    g_snprintf(function->id, sizeof function->id, "%04x:%04x", vendor, device);

    GString *bus_path = g_string_new(function->bridges[0]);
    char **component = function->bridges;
    while (component[1]) {
        const char *colon = strrchr(*++component, ':');
        g_string_append_printf(bus_path, "/%s", colon ? colon + 1 : *component);
    }
    function->bus_path = g_string_free(bus_path, FALSE);
    function->address = g_steal_pointer(component);
    pci_address_parse(function->address, &function->bdf);
    return function;
}

void pci_function_free(PciFunction *function)
{
    g_free(function->address);
    g_free(function->syspath);
    g_strfreev(function->bridges);
    g_free(function->bus_path);
    g_free(function->driver);
    g_free(function->physical_function);
    g_free(function->manufacturer);
    g_free(function->name);
    g_ptr_array_unref(function->group);
    g_ptr_array_unref(function->companions);
    g_free(function);
}

gboolean pci_is_gpu(const PciFunction *function)
{
    return function->class_code >> 8 == CLASS_DISPLAY ||
           function->class_code >> 8 == CLASS_ACCELERATOR;
}

gboolean pci_is_bridge(const PciFunction *function)
{
    return function->class_code == CLASS_HOST_BRIDGE || function->class_code == CLASS_PCI_BRIDGE;
}

/* NVIDIA's old chipsets have the same class, but are on the root bus. */
gboolean pci_is_nvswitch(const PciFunction *function)
{
    return pci_is_nvidia(function) && function->class_code == CLASS_OTHER_BRIDGE &&
           function->bridges[1];
}

gboolean pci_is_nvidia(const PciFunction *function)
{
    return function->vendor == VENDOR_NVIDIA;
}

gboolean pci_is_on_vfio(const PciFunction *function)
{
    return g_strcmp0(function->driver, VFIO_DRIVER) == 0;
}

GpuFunction pci_function_type(const PciFunction *function)
{
    return function->physical_function ? GPU_FUNCTION_VIRTUAL : GPU_FUNCTION_PHYSICAL;
}

TextList *pci_addresses(const GPtrArray *functions)
{
    TextList *addresses = g_new0(TextList, 1);
    for (guint i = 0; i < functions->len; i++)
        texts_add(addresses, ((PciFunction *)functions->pdata[i])->address);
    return addresses;
}

static gint64 sort_key(const PciFunction *function)
{
    PciAddress at = function->bdf;
    return (gint64)at.domain << 16 | at.bus << 8 | at.slot << 3 | at.function;
}

int pci_compare_items(gconstpointer a, gconstpointer b)
{
    gint64 difference = sort_key(*(PciFunction *const *)a) - sort_key(*(PciFunction *const *)b);
    return (difference > 0) - (difference < 0);
}
