/* Renders a plan's GuestTopology as domain XML: host devices, NUMA cells, PCI buses and the 64-bit
 * PCI window. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* `domain` must otherwise be complete. The buses' controller indexes start at `first_index`. */
void guest_topology_xml_add(xmlNode *domain, const MachinePlan *plan, unsigned first_index);
