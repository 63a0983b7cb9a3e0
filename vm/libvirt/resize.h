#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"

/* Changes to a running domain. Each can be made twice, and none takes anything from the guest. */

/* Gives it the plan's CPU shares, vCPUs and memory, and the plan's disks that it lacks. A guest
 * with an agent is asked to put what it got to use, and it is an error if it does not. */
gboolean domain_resize(virConnect *connection, const MachinePlan *plan, GError **error);

/* Some guests leave plugged memory offline, at each of their boots. This asks their agent, if there
 * is one, to bring it online. */
void domain_online_memory(virConnect *connection, const char *uuid);
