#include "model/cpu.h"

#include "base/file.h"
#include "base/text.h"

enum {
    MAX_ADDRESS_BITS = 52,
    MIN_SHARES = 2,
    MAX_SHARES = 10000,
};

CpuTopology cpu_topology(unsigned cores)
{
    unsigned sockets = 1;
    while (sockets < 8 && cores > sockets * 16)
        sockets *= 2;
    return (CpuTopology){ .sockets = sockets, .cores_per_socket = (cores + sockets - 1) / sockets };
}

CpuTopology cpu_topology_across(unsigned cores, unsigned cells)
{
    CpuTopology base = cpu_topology(cores);
    if (cells < 2)
        return base;
    unsigned sockets = (unsigned)base.sockets;
    while (sockets < cores && (sockets % cells || cores % sockets))
        sockets++;
    return (CpuTopology){ .sockets = sockets, .cores_per_socket = cores / sockets };
}

CpuTopology cpu_topology_with_hotplug(unsigned cores)
{
    CpuTopology topology = cpu_topology(cores);
    if (cores <= CPU_MAX_CORES_IN_DVP)
        topology.cores_per_socket = topology.sockets < 8 ? 16 : CPU_MAX_CORES_IN_DVP / 8;
    return topology;
}

unsigned cpu_hotplug_slot(CpuTopology topology, unsigned nth)
{
    return (unsigned)(nth % topology.sockets * topology.cores_per_socket + nth / topology.sockets);
}

unsigned cpu_guaranteed_millicpu(unsigned cores, const char *fraction)
{
    unsigned percent = fraction ? (unsigned)g_ascii_strtoull(fraction, NULL, 10) : 100;
    return cores * percent * 10;
}

unsigned cpu_address_bits(gboolean kvm)
{
    /* The file is slow to read on a large host. */
    static unsigned host_bits;
    if (kvm && !host_bits) {
        g_autofree char *cpuinfo = file_read_in("/proc", "cpuinfo");
        host_bits = (unsigned)text_number_after(cpuinfo, "address sizes\t:");
    }
    return kvm && host_bits ? host_bits : MAX_ADDRESS_BITS;
}

unsigned cpu_shares(unsigned guaranteed_millicpu)
{
    unsigned shares = (guaranteed_millicpu + MILLICPU_PER_SHARE - 1) / MILLICPU_PER_SHARE;
    /* The kernel's minimum is 2 shares. Adding one at the low end keeps 1% below 5%. */
    return shares <= MIN_SHARES ? shares + 1 : MIN(shares, MAX_SHARES);
}
