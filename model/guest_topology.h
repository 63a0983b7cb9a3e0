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
} WiringCell;

typedef enum {
    WIRING_EXPANDER,
    WIRING_ROOT_PORT,
    WIRING_UPSTREAM_PORT,
    WIRING_DOWNSTREAM_PORT,
} WiringBusKind;

enum {
    WIRING_ROOT_BUS = -1,
};

typedef struct {
    int bus; /* An index into `buses`, or WIRING_ROOT_BUS. */
    unsigned slot;
    unsigned function;
    gboolean multifunction;
} WiringPlace;

typedef struct {
    WiringBusKind kind;
    WiringPlace place;
    /* For an expander: its cell, and the first of the bus numbers that it has for itself. */
    unsigned cell;
    unsigned number;
} WiringBus;

typedef struct {
    unsigned domain, bus, slot, function;
} PciAddress;

typedef struct {
    PciAddress host;
    WiringPlace place;
} WiringDevice;

typedef struct {
    GArray *cells; /* Empty if the host does not say where the devices are. */
    GArray *buses; /* Each comes after the one that it sits on. */
    GArray *devices;
    guint64 window_bytes; /* For 64-bit BARs. */
    unsigned address_bits;
    gboolean without_io;    /* The ports pass on no I/O space. */
    GPtrArray *compromises; /* Sentences on what is second best. */
} Wiring;

Wiring *wiring_new(void);
void wiring_free(Wiring *wiring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wiring, wiring_free)

/* As libvirt names it. NULL for BINDING_NONE. */
const char *memory_binding_name(MemoryBinding binding);

/* "0000:19:00.0". The domain may have more than four digits. */
char *pci_address_format(PciAddress address);
gboolean pci_address_parse(const char *text, PciAddress *address);
