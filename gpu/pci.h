/* Describes one PCI function of the host, and classifies it as a GPU, a bridge or an NVSwitch. */
#pragma once

#include "api/typed.h"
#include "model/guest_topology.h"

#define VFIO_DRIVER "vfio-pci"

enum {
    PCI_BAR_COUNT = 7, /* The last is the expansion ROM. */
    PCI_UNKNOWN = -1,
};

typedef enum {
    BAR_UNUSED,
    BAR_IO,
    BAR_MEM32,
    BAR_MEM64_PREFETCH, /* The only kind that can be mapped above 4 GiB behind a bridge. */
} BarKind;

typedef struct {
    BarKind kind;
    guint64 bytes;
} PciBar;

typedef struct {
    char *address;
    PciAddress bdf; /* `address`, parsed. */
    guint16 vendor, device;
    guint16 class_code; /* Class and subclass. */
    char id[sizeof "10de:2330"];
    char *syspath;
    GStrv bridges; /* The root bus, as "0000:15", then each bridge down to the function. */
    /* The same path without the bus numbers below the root, so that it survives bus renumbering. */
    char *bus_path;
    int numa_node;       /* Or PCI_UNKNOWN. */
    int iommu_group;     /* Or PCI_UNKNOWN. */
    unsigned iommu_bits; /* The IOMMU's address width, or 0 if it is not reported. */
    char *driver;
    char *physical_function; /* The parent's address if this is a virtual function, or else NULL. */
    gboolean has_virtual_functions;
    gboolean boot_display;
    PciBar bars[PCI_BAR_COUNT];

    /* Set by the inventory, for GPUs and NVSwitches only. */
    char *manufacturer;
    char *name;
    /* Set by the inventory, for every function. */
    GPtrArray *group;      /* The members of its IOMMU group, except bridges. */
    GPtrArray *companions; /* A GPU's other functions, such as audio. Empty for other devices. */
} PciFunction;

/* `sysfs_path` runs from the root bus ("pci0000:00") to the function's own address. */
PciFunction *pci_function_new(const char *sysfs_path, guint16 vendor, guint16 device,
                              guint16 class_code);
void pci_function_free(PciFunction *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PciFunction, pci_function_free)

gboolean pci_is_gpu(const PciFunction *function);
gboolean pci_is_bridge(const PciFunction *function);
gboolean pci_is_nvswitch(const PciFunction *function);
gboolean pci_is_nvidia(const PciFunction *function);
gboolean pci_is_on_vfio(const PciFunction *function);

GpuFunction pci_function_type(const PciFunction *function);

TextList *pci_addresses(const GPtrArray *functions);

/* Compares by address, for g_ptr_array_sort. */
int pci_compare_items(gconstpointer a, gconstpointer b);
