#include "vm/pci_slots.h"

#include "base/text.h"

static const char *const standard_devices[PCI_STANDARD_SLOTS + 1] = {
    PCI_DEVICE_MAIN_NIC,
    PCI_DEVICE_SCSI,
    PCI_DEVICE_SERIAL,
    PCI_DEVICE_RNG,
};

gint64 pci_slot_of(const PciSlotList *slots, const char *device)
{
    list_foreach (entry, slots)
        if (text_equal(entry->device, device))
            return entry->slot;
    return 0;
}

static gboolean is_free(const PciSlotList *slots, gint64 slot)
{
    list_foreach (entry, slots)
        if (entry->slot == slot)
            return FALSE;
    return slot > PCI_STANDARD_SLOTS && slot <= PCI_MAX_SLOTS;
}

static gint64 lowest_free(const PciSlotList *slots, const PciSlotList *avoided)
{
    for (gint64 slot = 1; slot <= PCI_MAX_SLOTS; slot++)
        if (is_free(slots, slot) && is_free(avoided, slot))
            return slot;
    return 0;
}

void pci_slots_allocate(PciSlotList *slots, const PciSlotList *stored, const char *device)
{
    gint64 slot = text_index(standard_devices, device) + 1;
    if (!slot && is_free(slots, pci_slot_of(stored, device)))
        slot = pci_slot_of(stored, device);
    if (!slot)
        slot = lowest_free(slots, stored);
    if (!slot)
        slot = lowest_free(slots, slots);
    g_assert(slot);
    list_append(slots, &(PciSlot){ .device = device, .slot = slot });
}
