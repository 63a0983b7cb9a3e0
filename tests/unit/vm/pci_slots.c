/* Tests the allocation of guest PCI slots. */
#include "vm/pci_slots.h"
#include "tests/unit/test.h"

static void assert_slots(const char *stored_json, const char *devices, const char *expected)
{
    g_auto(PciSlotList) stored = { 0 }, slots = { 0 };
    test_read(&stored, stored_json);
    g_auto(GStrv) names = g_strsplit(devices, " ", -1);
    g_autoptr(GString) actual = g_string_new(NULL);
    for (char **name = names; *name; name++) {
        pci_slots_allocate(&slots, &stored, *name);
        g_string_append_printf(actual, "%s%d", actual->len ? " " : "",
                               (int)pci_slot_of(&slots, *name));
    }
    g_assert_cmpstr(actual->str, ==, expected);
}

TEST(a_vm_without_stored_slots_gets_those_that_its_guest_knows)
{
    assert_slots("[]", "a rng serial scsi nic-1", "5 4 3 2 1");
    assert_slots("[]", "scsi a", "2 5");
}

TEST(a_new_device_takes_no_stored_slot)
{
    assert_slots("[{'device': 'b', 'slot': 5}, {'device': 'c', 'slot': 7}]", "a b c d", "6 5 7 8");
}

TEST(stored_slots_that_are_invalid_or_repeated_are_replaced)
{
    assert_slots("[{'device': 'scsi', 'slot': 6}, {'device': 'a', 'slot': 2},"
                 " {'device': 'b', 'slot': 13}, {'device': 'c', 'slot': -1},"
                 " {'device': 'd', 'slot': 9}, {'device': 'e', 'slot': 9}, {'slot': 5}]",
                 "scsi a b c d e", "2 7 8 10 9 11");
}

TEST(the_slots_of_removed_devices_are_reused_last)
{
    assert_slots("[{'device': 'gone', 'slot': 5}]", "a b c d e f g h", "6 7 8 9 10 11 12 5");
}
