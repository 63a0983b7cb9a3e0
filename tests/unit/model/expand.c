/* Tests of instance expansion and class spec comparison. */
#include "model/expand.h"
#include "model/class_spec.h"
#include "model/validate.h"
#include "tests/unit/test.h"

static InstanceClassSpec *spec_of(const char *text)
{
    InstanceClassSpec *spec = g_new0(InstanceClassSpec, 1);
    test_read(spec, text);
    return spec;
}

static GPtrArray *expand(const char *name, const char *instance_spec)
{
    g_autoptr(InstanceClassSpec) class =
        spec_of("{'virtualMachine': {'virtualMachineClassName': 'generic', 'cpu': {'cores': 2},"
                "  'memory': {'size': '1Gi'}, 'additionalLabels': {'dvp.deckhouse.io/hostname': "
                "'x', 'a': 'b'}},"
                " 'additionalDisks': [{'size': '3Gi', 'storageClass': 'fast'}], 'etcdDisk': "
                "{'size': '2Gi'},"
                " 'rootDisk': {'size': '1Gi', 'image': {'kind': 'VirtualImage', 'name': 'os'}}}");
    g_autoptr(Instance) instance = as_instance(object_new(KIND_INSTANCE, "ns", name));
    text_set(&instance->metadata.uid, "u");
    test_read(&instance->spec, instance_spec);
    return expand_instance(class, instance);
}

TEST(children_are_named_and_ordered_as_in_dvp)
{
    g_autoptr(GPtrArray) children = expand("m", "{'cloudInit': {'userData': '#!'}}");
    const Vm *vm = as_vm(children->pdata[4]);
    test_assert_typed(&vm->spec.block_device_refs,
                      "[{'kind': 'VirtualDisk', 'name': 'm-boot', 'bootOrder': 1},"
                      " {'kind': 'VirtualDisk', 'name': 'm-etcd'},"
                      " {'kind': 'VirtualDisk', 'name': 'm-additional-disk-0'}]");
    test_assert_typed(&vm->metadata.labels, "{'dvp.deckhouse.io/hostname': 'm', 'a': 'b'}");
    test_assert_typed(&as_volume(children->pdata[2])->spec,
                      "{'persistentVolumeClaim': {'size': '3Gi', 'storageClassName': 'fast'}}");
    g_assert_cmpstr(object_name(children->pdata[3]), ==, "cloud-init-m");
}

TEST(a_named_secret_is_used_and_not_owned)
{
    g_autoptr(GPtrArray) children = expand("m", "{'cloudInit': {'secretName': 'shared'}}");
    g_assert_cmpuint(children->len, ==, 4);
    g_assert_cmpstr(as_vm(children->pdata[3])->spec.provisioning.user_data_ref.name, ==, "shared");
}

TEST(the_longest_name_gives_valid_children)
{
    g_autofree char *name = g_strnfill(63, 'a');
    g_autoptr(GPtrArray) children = expand(name, "{'cloudInit': {'userData': '#!'}}");
    g_autoptr(Problems) problems = problems_new();
    for (size_t i = 0; i < children->len; i++) {
        g_autoptr(json_t) child = object_to_json(children->pdata[i]);
        object_unref(validate_object(child, problems));
    }
    g_assert_cmpuint(problems->items->len, ==, 0);
}

TEST(a_policy_update_applies_only_labels_and_policies)
{
    g_autoptr(InstanceClassSpec) old =
        spec_of("{'virtualMachine': {'cpu': {'cores': 1}, 'runPolicy': 'Manual'}}");
    g_autoptr(InstanceClassSpec) new =
        spec_of("{'virtualMachine': {'cpu': {'cores': 2}, 'priorityClassName': 'p', "
                "'additionalLabels': {'a': 'b'},"
                " 'additionalAnnotations': {'dvpnode.io/hugepages': '2Mi'}}, 'etcdDisk': {}}");
    g_autoptr(InstanceClassSpec) updated = class_spec_policy_update(old, new);
    test_assert_typed(updated, "{'virtualMachine': {'cpu': {'cores': 1}, 'priorityClassName': 'p', "
                               "'additionalLabels': {'a': 'b'}}}");
}

TEST(an_equivalent_disk_spec_is_not_a_change)
{
    g_autoptr(InstanceClassSpec) old =
        spec_of("{'virtualMachine': {}, 'rootDisk': {'size': '1Gi'}}");
    g_autoptr(InstanceClassSpec) same =
        spec_of("{'virtualMachine': {}, 'additionalDisks': [],"
                " 'rootDisk': {'size': '1024Mi', 'storageClass': ''}}");
    g_autoptr(InstanceClassSpec) other =
        spec_of("{'virtualMachine': {}, 'rootDisk': {'size': '1G'}}");
    g_assert_true(class_spec_differs_only_in_policy(old, same, NULL));
    g_assert_false(class_spec_differs_only_in_policy(old, other, NULL));
}

TEST(an_explicit_default_is_not_a_change)
{
    g_autoptr(InstanceClassSpec) old =
        spec_of("{'virtualMachine': {}, 'rootDisk': {'size': '1G'}}");
    g_autoptr(InstanceClassSpec) named =
        spec_of("{'virtualMachine': {}, 'rootDisk': {'size': '954Mi', 'storageClass': 'local'}}");
    g_assert_true(class_spec_differs_only_in_policy(old, named, "local"));
    g_assert_true(class_spec_differs_only_in_policy(named, old, "local"));
    g_assert_false(class_spec_differs_only_in_policy(old, named, "fast"));
}
