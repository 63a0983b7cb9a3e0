#include "vm/xml/pci.h"

enum {
    /* The firmware numbers buses in the order of the root bus. These ports come last, after those
     * of host devices, so that adding one renumbers no other. */
    ADDED_PORTS_SLOT = 0x1e,
};

/* The controllers of host devices have the indexes that follow the standard slots. */
static gint64 controller_index(const MachinePlan *plan, gint64 slot)
{
    return slot > PCI_STANDARD_SLOTS && plan->guest_topology
               ? slot + plan->guest_topology->buses->len
               : slot;
}

void pci_xml_add_address_at(xmlNode *node, gint64 bus, unsigned slot, gint64 function,
                            gboolean multifunction)
{
    xml_add(node, "address", "type", "pci", "domain", "0", "bus", XML_NUMBER(bus), "slot",
            XML_NUMBER(slot), "function", XML_NUMBER(function), "multifunction",
            multifunction ? "on" : NULL, NULL);
}

void pci_xml_add_address(xmlNode *node, const MachinePlan *plan, const char *device)
{
    pci_xml_add_address_at(node, controller_index(plan, pci_slot_of(&plan->pci_slots, device)), 0,
                           0, FALSE);
}

/* An unused slot before the last one keeps its port, or the buses after it would be renumbered. */
void pci_xml_add_root_ports(xmlNode *devices, const MachinePlan *plan)
{
    gint64 last = 0;
    list_foreach (entry, &plan->pci_slots)
        last = MAX(last, entry->slot);
    for (gint64 slot = PCI_STANDARD_SLOTS + 1, function = 0; slot <= last; slot++, function++)
        pci_xml_add_address_at(xml_add(devices, "controller", "type", "pci", "index",
                                       XML_NUMBER(controller_index(plan, slot)), "model",
                                       "pcie-root-port", NULL),
                               0, ADDED_PORTS_SLOT, function, function == 0);
}
