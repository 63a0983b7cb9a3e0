/* Computes the resources that a VM needs and that the host can offer. */
#pragma once

#include "agent/config/config.h"
#include "model/resources.h"

/* Returns the host resources that a VM with these settings needs, including QEMU's overhead.
 * `settings` may be NULL. */
ResourceList resources_of_run(const Settings *settings, const Config *config);

/* Returns the host's capacity, as the kernel currently reports it. */
ResourceList resources_of_host(const Config *config);

/* Returns what VMs may use: the capacity minus the reservations, times the overcommit ratio. */
ResourceList resources_allocatable(ResourceList capacity, const Config *config);
