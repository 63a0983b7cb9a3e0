#include "api/cpu.h"

CpuTopology cpu_topology(unsigned cores)
{
    unsigned sockets = 1;
    while (sockets < 8 && cores > sockets * 16)
        sockets *= 2;
    return (CpuTopology){ sockets, (cores + sockets - 1) / sockets };
}

unsigned cpu_guaranteed_millicpu(unsigned cores, const char *fraction)
{
    unsigned percent = fraction ? (unsigned)g_ascii_strtoull(fraction, NULL, 10) : 100;
    return cores * percent * 10;
}
