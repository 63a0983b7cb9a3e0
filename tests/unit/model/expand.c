/* Tests of instance expansion and class spec comparison. */
#include "model/expand.h"
#include "model/class_spec.h"
#include "model/validate.h"
#include "tests/unit/test.h"

static json_t *expand(const char *name, const char *instance_spec)
{
    g_autoptr(json_t) class =
        test_json("{'virtualMachine': {'virtualMachineClassName': 'generic', 'cpu': {'cores': 2},"
                  "  'memory': {'size': '1Gi'}, 'additionalLabels': {'dvp.deckhouse.io/hostname': "
                  "'x', 'a': 'b'}},"
                  " 'additionalDisks': [{'size': '3Gi', 'storageClass': 'fast'}], 'etcdDisk': "
                  "{'size': '2Gi'},"
                  " 'rootDisk': {'size': '1Gi', 'image': {'kind': 'VirtualImage', 'name': 'os'}}}");
    g_autoptr(json_t) instance = object_new(KIND_INSTANCE, "ns", name);
    json_put_text(instance, "metadata.uid", "u");
    json_put(instance, "spec", test_json(instance_spec));
    return expand_instance(class, instance);
}

TEST(children_are_named_and_ordered_as_in_dvp)
{
    g_autoptr(json_t) children = expand("m", "{'cloudInit': {'userData': '#!'}}");
    json_t *vm = json_array_get(children, 4);
    test_assert_json(json_at(vm, "spec.blockDeviceRefs"),
                     "[{'kind': 'VirtualDisk', 'name': 'm-boot', 'bootOrder': 1},"
                     " {'kind': 'VirtualDisk', 'name': 'm-etcd'},"
                     " {'kind': 'VirtualDisk', 'name': 'm-additional-disk-0'}]");
    test_assert_json(json_at(vm, "metadata.labels"),
                     "{'dvp.deckhouse.io/hostname': 'm', 'a': 'b'}");
    test_assert_json(json_at(json_array_get(children, 2), "spec"),
                     "{'persistentVolumeClaim': {'size': '3Gi', 'storageClassName': 'fast'}}");
    g_assert_cmpstr(object_name(json_array_get(children, 3)), ==, "cloud-init-m");
}

TEST(a_named_secret_is_used_and_not_owned)
{
    g_autoptr(json_t) children = expand("m", "{'cloudInit': {'secretName': 'shared'}}");
    g_assert_cmpuint(json_array_size(children), ==, 4);
    g_assert_true(
        json_text_is(json_array_get(children, 3), "spec.provisioning.userDataRef.name", "shared"));
}

TEST(the_longest_name_gives_valid_children)
{
    g_autofree char *name = g_strnfill(63, 'a');
    g_autoptr(json_t) children = expand(name, "{'cloudInit': {'userData': '#!'}}");
    g_autoptr(Problems) problems = problems_new();
    for (size_t i = 0; i < json_array_size(children); i++)
        validate_object(json_array_get(children, i), problems);
    g_assert_cmpuint(problems->items->len, ==, 0);
}

TEST(a_policy_update_applies_only_labels_and_policies)
{
    g_autoptr(json_t) old = test_json("{'virtualMachine': {'cpu': 1, 'runPolicy': 'Manual'}}");
    g_autoptr(json_t) new =
        test_json("{'virtualMachine': {'cpu': 2, 'priorityClassName': 'p', 'additionalLabels': {},"
                  " 'additionalAnnotations': {'dvpnode.io/hugepages': '2Mi'}}, 'etcdDisk': {}}");
    g_autoptr(json_t) updated = class_spec_policy_update(old, new);
    test_assert_json(
        updated,
        "{'virtualMachine': {'cpu': 1, 'priorityClassName': 'p', 'additionalLabels': {}}}");
}

TEST(an_equivalent_disk_spec_is_not_a_change)
{
    g_autoptr(json_t) old = test_json("{'virtualMachine': {}, 'rootDisk': {'size': '1Gi'}}");
    g_autoptr(json_t) same = test_json("{'virtualMachine': {}, 'additionalDisks': [],"
                                       " 'rootDisk': {'size': '1024Mi', 'storageClass': ''}}");
    g_autoptr(json_t) other = test_json("{'virtualMachine': {}, 'rootDisk': {'size': '1G'}}");
    g_assert_true(class_spec_differs_only_in_policy(old, same, NULL));
    g_assert_false(class_spec_differs_only_in_policy(old, other, NULL));
}

TEST(an_explicit_default_is_not_a_change)
{
    g_autoptr(json_t) old = test_json("{'virtualMachine': {}, 'rootDisk': {'size': '1G'}}");
    g_autoptr(json_t) named =
        test_json("{'virtualMachine': {}, 'rootDisk': {'size': '954Mi', 'storageClass': 'local'}}");
    g_assert_true(class_spec_differs_only_in_policy(old, named, "local"));
    g_assert_true(class_spec_differs_only_in_policy(named, old, "local"));
    g_assert_false(class_spec_differs_only_in_policy(old, named, "fast"));
}
