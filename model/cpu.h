#pragma once

#include <glib.h>

enum {
    CPU_MAX_CORES_IN_DVP = 248,
    CPU_MAX_CORES = 4096, /* No QEMU takes more. */
};

/* sockets × cores_per_socket is at least the core count, and may be a little more. */
typedef struct {
    unsigned sockets;
    unsigned cores_per_socket;
} CpuTopology;

CpuTopology cpu_topology(unsigned cores);

/* The same, changed so that no socket is in two of `cells` NUMA cells. */
CpuTopology cpu_topology_across(unsigned cores, unsigned cells);

/* `fraction` is a validated percentage such as "25%". NULL is 100%. */
unsigned cpu_guaranteed_millicpu(unsigned cores, const char *fraction);

/* CPU shares come in steps of this much guaranteed CPU. 248 whole cores then still fit below the
 * limit of cgroup v2. */
#define MILLICPU_PER_SHARE 25

unsigned cpu_shares(unsigned guaranteed_millicpu);

/* The same sockets as cpu_topology, each with every place that a vCPU can be plugged into. */
CpuTopology cpu_topology_with_hotplug(unsigned cores);

/* The place of the nth vCPU to be plugged in. The sockets fill evenly. */
unsigned cpu_hotplug_slot(CpuTopology topology, unsigned nth);

/* How wide a guest's physical addresses can be. Without `kvm`, the host's CPU sets no limit. */
unsigned cpu_address_bits(gboolean kvm);
