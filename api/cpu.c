#include "api/cpu.h"

CpuTopology cpu_topology(unsigned cores)
{
    unsigned sockets = 1;
    while (sockets < 8 && cores > sockets * 16)
        sockets *= 2;
    return (CpuTopology){ sockets, (cores + sockets - 1) / sockets };
}

CpuTopology cpu_topology_across(unsigned cores, unsigned cells)
{
    CpuTopology usual = cpu_topology(cores);
    if (cells < 2)
        return usual;
    unsigned sockets = usual.sockets;
    while (sockets < cores && (sockets % cells || cores % sockets))
        sockets++;
    return (CpuTopology){ sockets, cores / sockets };
}

unsigned cpu_guaranteed_millicpu(unsigned cores, const char *fraction)
{
    unsigned percent = fraction ? (unsigned)g_ascii_strtoull(fraction, NULL, 10) : 100;
    return cores * percent * 10;
}
