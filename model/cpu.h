/* Computes a guest's CPU topology (as DVP does), CPU shares and physical address width. */
#pragma once

#include "api/typed.h"

enum {
    CPU_MAX_CORES_IN_DVP = 248,
    CPU_MAX_CORES = 4096, /* No version of QEMU supports more. */
};

/* sockets × cores_per_socket is at least the core count, and may be a little more. */
CpuTopology cpu_topology(unsigned cores);

/* Like cpu_topology, but adjusted so that no socket spans two of the `cells` NUMA cells. */
CpuTopology cpu_topology_across(unsigned cores, unsigned cells);

/* `fraction` is a validated percentage such as "25%". NULL is 100%. */
unsigned cpu_guaranteed_millicpu(unsigned cores, const char *fraction);

/* The guaranteed CPU per share, chosen so that 248 full cores fit within the cgroup v2 limit. */
#define MILLICPU_PER_SHARE 25

unsigned cpu_shares(unsigned guaranteed_millicpu);

/* Returns the sockets of cpu_topology, each enlarged to its maximum number of hotplug slots. */
CpuTopology cpu_topology_with_hotplug(unsigned cores);

/* Returns the slot of the nth vCPU to be plugged in. Sockets are filled evenly. */
unsigned cpu_hotplug_slot(CpuTopology topology, unsigned nth);

/* Returns the maximum width of guest physical addresses. The host CPU limits it only with `kvm`. */
unsigned cpu_address_bits(gboolean kvm);
