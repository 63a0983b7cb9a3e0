/* Renders a plan's disks, its seed and their SCSI controller as domain XML. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

void disk_xml_add_all(xmlNode *devices, const MachinePlan *plan);

/* Returns the XML of a disk to hotplug into a running domain. */
char *disk_xml_render(const PlanDisk *disk);

/* Returns the target name, such as "sda", for a PlanDisk's index. */
char *disk_xml_target(unsigned index);
