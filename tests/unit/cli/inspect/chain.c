/* Tests the tree of an object's dependencies. */
#include "cli/inspect/inspect.h"
#include "tests/unit/test.h"

/* Returns the chain of an object on a host that has no other objects. */
static char *outline_of(const char *text)
{
    g_autoptr(Object) object = test_object(text);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert(by_key, object_key(object), object);
    g_autoptr(VerdictList) chain = inspect_chain(&(Snapshot){ .by_key = by_key }, object);
    GString *outline = g_string_new(NULL);
    list_foreach (link, chain)
        g_string_append_printf(outline, "%d %s/%s %s\n", (int)link->depth, link->kind, link->name,
                               link->state);
    return g_string_free(outline, FALSE);
}

TEST(missing_storage_classes_of_all_disks_are_listed)
{
    g_autofree char *outline = outline_of(
        "{'kind': 'DVPInstanceClass', 'metadata': {'name': 'master'}, 'spec': {"
        "'virtualMachine': {'virtualMachineClassName': 'generic'},"
        "'rootDisk': {'storageClass': 'root', 'image': {'kind': 'VirtualImage', 'name': 'os'}},"
        "'etcdDisk': {'storageClass': 'etcd'},"
        "'additionalDisks': [{'storageClass': 'root'}, {'storageClass': 'data'}]}}");
    g_assert_cmpstr(outline, ==,
                    "0 DVPInstanceClass/master Present\n"
                    "1 VirtualMachineClass/generic Missing\n"
                    "1 VirtualImage/os Missing\n"
                    "1 StorageClass/root Missing\n"
                    "1 StorageClass/etcd Missing\n"
                    "1 StorageClass/data Missing\n");
}

TEST(the_device_of_an_attachment_comes_before_its_vm)
{
    g_autofree char *outline =
        outline_of("{'kind': 'VirtualMachineBlockDeviceAttachment',"
                   "'metadata': {'namespace': 'default', 'name': 'extra'},"
                   "'spec': {'virtualMachineName': 'node',"
                   "'blockDeviceRef': {'kind': 'VirtualDisk', 'name': 'data'}}}");
    test_assert_contains(outline, "1 VirtualDisk/data Missing\n1 VirtualMachine/node Missing\n");
}
