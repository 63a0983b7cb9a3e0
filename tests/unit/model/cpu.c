/* Tests of CPU topology and core fractions. */
#include "model/cpu.h"
#include "api/schema.h"
#include "base/text.h"
#include "tests/unit/test.h"

TEST(topology_fits_every_core_with_few_spare_slots)
{
    for (unsigned cores = 1; cores <= CPU_MAX_CORES; cores++) {
        CpuTopology topology = cpu_topology(cores);
        g_assert_cmpuint(topology.sockets * topology.cores_per_socket, >=, cores);
        g_assert_cmpuint(topology.sockets * (topology.cores_per_socket - 1), <, cores);
    }
}

TEST(topology_conforms_to_dvp)
{
    g_autoptr(GPtrArray) rows = test_vectors("topology.tsv");
    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        CpuTopology topology = cpu_topology((unsigned)strtoul(row[0], NULL, 10));
        g_assert_cmpuint(topology.sockets, ==, strtoul(row[1], NULL, 10));
        g_assert_cmpuint(topology.cores_per_socket, ==, strtoul(row[2], NULL, 10));
        if (!g_str_equal(row[4], "too_many"))
            g_assert_cmpuint(
                cpu_topology_with_hotplug((unsigned)strtoul(row[0], NULL, 10)).cores_per_socket, ==,
                strtoul(row[3], NULL, 10));
    }
}

TEST(fraction_conforms_to_dvp)
{
    const char *pattern =
        json_text_at(schema_load("VirtualMachine"),
                     "properties.spec.properties.cpu.properties.coreFraction.pattern");
    g_autoptr(GPtrArray) rows = test_vectors("core_fraction.tsv");
    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        gboolean valid = text_matches(row[1], pattern);
        g_assert_cmpstr(valid ? "yes" : "no", ==, row[2]);
        if (valid && !g_str_equal(row[1], "Auto"))
            g_assert_cmpuint(cpu_guaranteed_millicpu((unsigned)strtoul(row[0], NULL, 10), row[1]),
                             ==, strtoul(row[3], NULL, 10));
    }
}
