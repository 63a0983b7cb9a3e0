/* Renders the guest PCI addresses of devices, and the root ports behind their slots. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* Adds the address of the slot that the plan has for `device`. */
void pci_xml_add_address(xmlNode *node, const MachinePlan *plan, const char *device);

/* `bus` is the index of a PCI controller, which is 0 for the root bus. */
void pci_xml_add_address_at(xmlNode *node, gint64 bus, unsigned slot, gint64 function,
                            gboolean multifunction);

/* Adds the root ports of the slots after the standard ones. libvirt adds the standard ports. */
void pci_xml_add_root_ports(xmlNode *devices, const MachinePlan *plan);
