/* Renders a VM's memory, vCPUs, CPU model, CPU pinning and hotplug headroom as domain XML. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

void size_xml_add(xmlNode *domain, const MachinePlan *plan);
