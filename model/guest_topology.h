/* The NUMA cells and PCI buses through which a guest sees passed-through host devices. gpu/
 * computes this topology, and vm/ renders it as domain XML. */
#pragma once

#include "model/cpu.h"

typedef enum {
    BINDING_STRICT,
    BINDING_PREFERRED,
    BINDING_NONE,
} MemoryBinding;

typedef struct {
    int host_node;
    char *host_cpus; /* NULL leaves the vCPUs unpinned. */
    unsigned first_vcpu;
    unsigned vcpus;
    gint64 memory_kib;
    MemoryBinding binding;
} GuestCell;

typedef enum {
    GUEST_BUS_EXPANDER,
    GUEST_BUS_ROOT_PORT,
    GUEST_BUS_UPSTREAM_PORT,
    GUEST_BUS_DOWNSTREAM_PORT,
} GuestBusKind;

enum {
    GUEST_ROOT_BUS = -1,
};

typedef struct {
    int bus; /* An index into `buses`, or GUEST_ROOT_BUS. */
    unsigned slot;
    unsigned function;
    gboolean multifunction;
} GuestPciSlot;

typedef struct {
    GuestBusKind kind;
    GuestPciSlot guest_address;
    /* Expanders only: the NUMA cell, and the first bus number of the expander's range (busNr). */
    unsigned cell;
    unsigned number;
} GuestBus;

typedef struct {
    unsigned domain, bus, slot, function;
} PciAddress;

typedef struct {
    PciAddress host;
    GuestPciSlot guest_address;
} GuestHostdev;

typedef struct {
    GArray *cells; /* Empty if the host does not report the devices' NUMA nodes. */
    GArray *buses; /* Each bus comes after its parent. */
    GArray *devices;
    guint64 window_bytes; /* The size of the MMIO window for 64-bit BARs. */
    unsigned address_bits;
    gboolean without_io; /* The root ports reserve no I/O space. */
    GPtrArray *warnings; /* Messages that describe where the topology is not optimal. */
} GuestTopology;

GuestTopology *guest_topology_new(void);
void guest_topology_free(GuestTopology *guest_topology);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestTopology, guest_topology_free)

/* Returns libvirt's name for the mode, or NULL for BINDING_NONE. */
const char *memory_binding_name(MemoryBinding binding);

/* Convert to and from "0000:19:00.0". The domain may have more than four digits. */
char *pci_address_format(PciAddress address);
gboolean pci_address_parse(const char *text, PciAddress *address);
