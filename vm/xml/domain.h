/* Renders a MachinePlan as libvirt domain XML. Nothing is read from the host. */
#pragma once

#include "vm/plan.h"

/* The format version of dvpnode's ownership metadata in a domain. */
#define DOMAIN_METADATA_FORMAT "1"

#define GUEST_AGENT_CHANNEL "org.qemu.guest_agent.0"

char *domain_xml_render(const MachinePlan *plan);

/* Returns the XML of a memory module to hotplug into a running domain. */
char *domain_xml_memory_module(gint64 size_kib);
