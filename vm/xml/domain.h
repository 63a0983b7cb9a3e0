#pragma once

#include "vm/plan.h"

/* The version of our element in a domain's metadata. */
#define DOMAIN_MARK_FORMAT "1"

#define GUEST_AGENT_CHANNEL "org.qemu.guest_agent.0"

/* Reads nothing from the host. */
char *domain_xml_render(const MachinePlan *plan);

/* The target of the disk at this place in the plan: "sda". */
char *domain_xml_disk_target(unsigned index);

/* Devices to plug into a running domain. */
char *domain_xml_disk(const PlanDisk *disk);
char *domain_xml_memory_module(gint64 size_kib);
