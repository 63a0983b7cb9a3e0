#pragma once

#include "base/json.h"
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
    BAR_MEM64_PREFETCH, /* 64 bits and prefetchable: no other kind can lie above 4 GiB behind a
                           bridge. */
} BarKind;

typedef struct {
    BarKind kind;
    guint64 bytes;
} PciBar;

typedef struct {
    char *address;
    PciAddress numbers;
    guint16 vendor, device;
    guint16 class_code; /* Class and subclass. */
    char id[sizeof "10de:2330"];
    char *syspath;
    GStrv bridges; /* The root bus, as "0000:15", and then each bridge on the way down. */
    /* The same way by slot and function alone, which outlasts a renumbering of the buses. */
    char *bus_path;
    int numa_node;       /* Or PCI_UNKNOWN. */
    int iommu_group;     /* Or PCI_UNKNOWN. */
    unsigned iommu_bits; /* 0 if the IOMMU does not tell. */
    char *driver;
    char *physical_function; /* NULL unless it is a virtual function. */
    gboolean has_virtual_functions;
    gboolean boot_display;
    PciBar bars[PCI_BAR_COUNT];

    /* The inventory fills these in, for GPUs and NVSwitches. */
    char *manufacturer;
    char *name;
    /* And these for every function. */
    GPtrArray *group;      /* All of its IOMMU group but the bridges. */
    GPtrArray *companions; /* Empty unless it is a GPU. */
} PciFunction;

/* `way` is the function's place in sysfs, from "pci0000:00" to its own address. */
PciFunction *pci_function_new(const char *way, guint16 vendor, guint16 device, guint16 class_code);
void pci_function_free(PciFunction *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PciFunction, pci_function_free)

gboolean pci_is_gpu(const PciFunction *function);
gboolean pci_is_bridge(const PciFunction *function);
gboolean pci_is_nvswitch(const PciFunction *function);
gboolean pci_is_nvidia(const PciFunction *function);
gboolean pci_is_on_vfio(const PciFunction *function);

/* As a GPUClass's `function` names it. */
const char *pci_function_type(const PciFunction *function);

json_t *pci_addresses(const GPtrArray *functions);

/* By address, for g_ptr_array_sort. */
int pci_compare_items(gconstpointer a, gconstpointer b);
