/* Renders a plan's NICs as domain XML. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

void nic_xml_add_all(xmlNode *devices, const MachinePlan *plan);
