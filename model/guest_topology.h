#pragma once

#include "model/cpu.h"

/* How host devices appear in a guest. gpu/ works it out, and vm/ writes it as XML. */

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
    GuestPciSlot place;
    /* For an expander: its cell, and the first of the bus numbers that it has for itself. */
    unsigned cell;
    unsigned number;
} GuestBus;

typedef struct {
    unsigned domain, bus, slot, function;
} PciAddress;

typedef struct {
    PciAddress host;
    GuestPciSlot place;
} GuestHostdev;

typedef struct {
    GArray *cells; /* Empty if the host does not say where the devices are. */
    GArray *buses; /* Each comes after the one that it sits on. */
    GArray *devices;
    guint64 window_bytes; /* For 64-bit BARs. */
    unsigned address_bits;
    gboolean without_io;    /* The ports pass on no I/O space. */
    GPtrArray *compromises; /* Sentences on what is second best. */
} GuestTopology;

GuestTopology *guest_topology_new(void);
void guest_topology_free(GuestTopology *guest_topology);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestTopology, guest_topology_free)

/* As libvirt names it. NULL for BINDING_NONE. */
const char *memory_binding_name(MemoryBinding binding);

/* "0000:19:00.0". The domain may have more than four digits. */
char *pci_address_format(PciAddress address);
gboolean pci_address_parse(const char *text, PciAddress *address);
