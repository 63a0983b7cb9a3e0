/* Tests the comparison of an object's desired state with its actual state. */
#include "cli/inspect/inspect.h"
#include "tests/unit/test.h"

static void assert_wanted_power(char *boot_id, const char *expected)
{
    g_autoptr(Object) vm = test_object(
        "{'kind': 'VirtualMachine',"
        "'metadata': {'namespace': 'default', 'name': 'node', 'uid': 'a'},"
        "'spec': {'runPolicy': 'AlwaysOnUnlessStoppedManually'},"
        "'status': {'hold': {'state': 'Stopped', 'runPolicy': 'AlwaysOnUnlessStoppedManually',"
        "'hostBootID': 'first'}}}");
    g_autoptr(GHashTable) domains = g_hash_table_new(g_str_hash, g_str_equal);
    Snapshot snapshot = { .boot_id = boot_id, .libvirt = &(Overview){ .domains = domains } };
    g_autoptr(ComparisonRowList) rows = inspect_comparison(&snapshot, vm);
    g_assert_cmpstr(rows->items[0].field, ==, "power");
    g_assert_cmpstr(rows->items[0].wanted, ==, expected);
}

TEST(a_manual_stop_ends_with_a_host_reboot)
{
    assert_wanted_power("first", "Off");
    assert_wanted_power("second", "Running");
}
