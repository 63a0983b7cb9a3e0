/* Tests of the references that the schemas declare. */
#include "api/references.h"
#include "tests/unit/test.h"

static void assert_references(const char *text, const char *expected)
{
    g_autoptr(Object) object = test_object(text);
    g_autoptr(GArray) references = object_references(object);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < references->len; i++) {
        const Reference *each = &g_array_index(references, Reference, i);
        g_autofree char *key = object_key_for(each->kind->id, each->namespace, each->name);
        g_string_append_printf(found, "%s%s%s", i ? " " : "", each->in_status ? "status:" : "",
                               key);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

TEST(a_class_refers_to_the_storage_class_of_every_disk)
{
    assert_references(
        "{'kind': 'DVPInstanceClass', 'spec': {"
        " 'virtualMachine': {'priorityClassName': '', 'gpus': [{'gpuClassName': 'g'}]},"
        " 'rootDisk': {'image': {'kind': 'VirtualImage', 'name': 'os'}},"
        " 'etcdDisk': {'storageClass': 'e'},"
        " 'additionalDisks': [{}, {'storageClass': 'a'}]}}",
        "GPUClass//g VirtualImage//os StorageClass//e StorageClass//a");
}

TEST(a_reference_is_in_the_namespace_of_its_object_unless_it_names_one)
{
    assert_references(
        "{'kind': 'VirtualMachine', 'metadata': {'namespace': 'n'},"
        " 'spec': {'blockDeviceRefs': [{'kind': 'ClusterVirtualImage', 'name': 'i'}]},"
        " 'status': {'blockDeviceRefs': [{'kind': 'VirtualDisk', 'name': 'd'}]}}",
        "ClusterVirtualImage//i status:VirtualDisk/n/d");
    assert_references("{'kind': 'ClusterVirtualImage', 'spec': {'dataSource': {"
                      " 'http': {'secretRef': {'name': 's', 'namespace': 'other'}}}}}",
                      "Secret/other/s");
}

TEST(snapshots_of_specs_and_name_patterns_are_not_references)
{
    assert_references("{'kind': 'DVPInstance', 'spec': {'instanceClassName': 'c'},"
                      " 'status': {'classSnapshot': {'etcdDisk': {'storageClass': 'old'}}}}",
                      "DVPInstanceClass//c");
    assert_references("{'kind': 'DVPInstanceGroup', 'spec': {'template': {'spec': {"
                      " 'virtualMachineIPAddressName': 'a-{{ instance.index }}'}}}}",
                      "");
}
