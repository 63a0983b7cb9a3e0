/* Adds vCPUs, memory and disks to a running domain, idempotently. It never removes a device. */
#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"

/* Applies the plan's CPU shares, vCPUs and memory, and attaches any missing disks. If the guest
 * agent is connected, brings the new vCPUs and memory online, and fails if they stay offline. */
gboolean domain_resize(virConnect *connection, const MachinePlan *plan, GError **error);

/* Asks the guest agent, if connected, to bring hotplugged memory online. Some guests leave it
 * offline after every boot. */
void domain_online_memory(virConnect *connection, const char *uuid);
