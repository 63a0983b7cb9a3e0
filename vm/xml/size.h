#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* Adds the memory, the vCPUs and their model, where on the host they run, and their room to grow.
 */
void size_xml_add(xmlNode *domain, const MachinePlan *plan);
