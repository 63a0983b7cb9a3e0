/* Renders the guest PCI addresses of emulated devices, and the root ports behind their slots. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* Adds the address of the slot that the plan has for `device`. */
void pci_xml_add_address(xmlNode *node, const MachinePlan *plan, const char *device);

/* Adds an address on the root bus. */
void pci_xml_add_root_address(xmlNode *node, unsigned slot);

/* Adds the root ports of the slots after the standard ones. libvirt adds the standard ports. */
void pci_xml_add_root_ports(xmlNode *devices, const MachinePlan *plan);
