#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* Adds the plan's host devices, and the cells, buses and window around them, to a domain that is
 * otherwise complete. Its buses take the controller indexes from `first_index` on. */
void guest_topology_xml_add(xmlNode *domain, const MachinePlan *plan, unsigned first_index);
