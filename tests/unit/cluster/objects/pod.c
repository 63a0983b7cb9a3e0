/* Tests placement Pods and the resources that they request. */
#include "cluster/objects/pod.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"
#include "tests/unit/test.h"

#define INSTANCE "{'kind': 'DVPInstance', 'metadata': {'name': 'a', 'namespace': 'n', 'uid': '1'}}"

static InstanceClassSpec *class_spec(void)
{
    g_autoptr(json_t) json = test_json(
        "{'rootDisk': {'size': '1G'}, 'additionalDisks': [{'size': '1Gi', 'storageClass': 'fast'}],"
        " 'virtualMachine': {'cpu': {'cores': 4, 'coreFraction': '25%'}, 'memory': {'size': '1Gi'},"
        " 'additionalAnnotations': {'dvpnode.io/hugepages': '2Mi'},"
        " 'gpus': [{'gpuClassName': 'x'}, {'gpuClassName': 'y'}, {'gpuClassName': 'x'}]}}");
    InstanceClassSpec *spec = g_new0(InstanceClassSpec, 1);
    typed_from_json(spec, json);
    return spec;
}

TEST(demand_matches_what_the_agent_would_allocate)
{
    g_autoptr(InstanceClassSpec) spec = class_spec();
    g_autoptr(json_t) demand = demand_of(spec, NULL);
    g_auto(TextMap) quantities = { 0 };
    demand_to_quantities(demand, &quantities);
    g_autoptr(json_t) json = typed_to_json(&quantities);
    test_assert_json(json,
                     "{'cpu': '1000m', 'memory': '194Mi', 'hugepages-2Mi': '1Gi',"
                     " 'ephemeral-storage': '954Mi', 'storage.dvpnode.io/fast': '1Gi',"
                     " 'dvpnode.io/gpus': '3', 'gpu.dvpnode.io/x': '2', 'gpu.dvpnode.io/y': '1'}");
    map_set(&quantities, "cpu", "1");
    g_assert_true(demand_equals_quantities(demand, &quantities));
    map_set(&quantities, "cpu", "2");
    g_assert_false(demand_equals_quantities(demand, &quantities));
}

TEST(long_class_names_give_distinct_resource_names_within_the_limit)
{
    g_autofree char *first = g_strnfill(253, 'a'), *second = g_strnfill(252, 'a');
    g_autofree char *one = demand_gpu_resource(first), *other = demand_gpu_resource(second);
    g_assert_cmpuint(strlen(strchr(one, '/') + 1), ==, 63);
    g_assert_cmpstr(one, !=, other);
}

TEST(a_refusal_gives_a_new_but_equivalent_pod)
{
    g_autoptr(InstanceClassSpec) spec = class_spec();
    g_autoptr(Instance) instance = as_instance(test_object(INSTANCE));
    PodSubject subject = { instance, spec };
    g_autoptr(Pod) first = pod_for_placement(subject), again = pod_for_placement(subject);
    list_append(&instance->status.placement.refusals, &(HostRefusal){ .host = "h" });
    g_autoptr(Pod) second = pod_for_placement(subject), bound = pod_for_reservation(subject, "g");
    g_assert_cmpstr(object_name(&first->object), ==, object_name(&again->object));
    g_assert_cmpstr(object_name(&first->object), !=, object_name(&second->object));
    g_assert_true(pod_is_equivalent(first, second) && pod_is_equivalent(first, bound));

    text_set(&instance->metadata.uid, "2");
    g_autoptr(Pod) of_recreated = pod_for_reservation(subject, "g");
    g_assert_false(pod_is_equivalent(bound, of_recreated));
}

/* Another digest would make a new leader replace every Pod. */
TEST(pod_names_are_stable_across_versions)
{
    g_autoptr(Object) instance = test_object(
        "{'kind': 'DVPInstance', 'metadata': {'name': 'a', 'namespace': 'n', 'uid': '1',"
        " 'labels': {'l': 'v'}, 'ownerReferences': [{'kind': 'DVPInstanceGroup', 'name': 'g'}]},"
        " 'status': {'placement': {'refusals': [{'host': 'h'}],"
        " 'move': {'id': 'i', 'candidates': ['c']}}}}");
    g_autoptr(Object) class = test_object(
        "{'kind': 'DVPInstanceClass', 'spec': {'rootDisk': {'size': '1G'}, 'virtualMachine': {"
        " 'cpu': {'cores': 1}, 'memory': {'size': '1Gi'}, 'priorityClassName': 'p',"
        " 'tolerations': [{'key': 'k', 'effect': '', 'tolerationSeconds': 0}],"
        " 'nodeSelector': {'a': 'b', 'nodeSelectorTerms': [{}, {'matchExpressions': []}]}}}}");
    g_autoptr(Object) vm_class = test_object(
        "{'kind': 'VirtualMachineClass', 'spec': {'nodeSelector': {'matchLabels': {'c': 'd'},"
        " 'matchExpressions': [{'key': 'e', 'operator': 'Exists', 'values': []}]}}}");
    PodSubject subject = { as_instance(instance), &as_instance_class(class)->spec,
                           as_vm_class(vm_class) };
    g_autoptr(Pod) placement = pod_for_placement(subject), move = pod_for_migration(subject);
    g_autoptr(Pod) reservation = pod_for_reservation(subject, "h");
    g_assert_cmpstr(object_name(&placement->object), ==, "n-a-a9ad71bf65");
    g_assert_cmpstr(object_name(&move->object), ==, "n-a-c0a8bf4dfa");
    g_assert_cmpstr(object_name(&reservation->object), ==, "n-a-ba274e066e");
}
