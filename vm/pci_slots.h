/* Allocates a VM's guest PCI slots, each of which is a PCIe root port for one emulated device.
 * A guest names a device after its address, so the slots are stored and a device keeps its own. */
#pragma once

#include "api/typed.h"

/* The devices that have the standard slots in every VM, in the order of those slots. */
#define PCI_DEVICE_MAIN_NIC "nic-1"
#define PCI_DEVICE_SCSI "scsi"
#define PCI_DEVICE_SERIAL "serial"
#define PCI_DEVICE_RNG "rng"

/* Slots are numbered from 1. */
enum {
    PCI_STANDARD_SLOTS = 4,
    PCI_MAX_SLOTS = PCI_STANDARD_SLOTS + 8,
};

/* Adds `device` to `slots`, which must have a free slot for it. The device keeps its slot in
 * `stored` if that is valid and free. Otherwise it gets the lowest one, where possible one that no
 * other device has in `stored`. */
void pci_slots_allocate(PciSlotList *slots, const PciSlotList *stored, const char *device);

/* Returns 0 if the device has no slot. */
gint64 pci_slot_of(const PciSlotList *slots, const char *device);
