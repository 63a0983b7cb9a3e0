/* Tests placement Pods and the resources that they request. */
#include "cluster/objects/pod.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"
#include "tests/unit/test.h"

#define INSTANCE "{'kind': 'DVPInstance', 'metadata': {'name': 'a', 'namespace': 'n', 'uid': '1'}}"

static json_t *class_spec(void)
{
    return test_json(
        "{'rootDisk': {'size': '1G'}, 'additionalDisks': [{'size': '1Gi', 'storageClass': 'fast'}],"
        " 'virtualMachine': {'cpu': {'cores': 4, 'coreFraction': '25%'}, 'memory': {'size': '1Gi'},"
        " 'additionalAnnotations': {'dvpnode.io/hugepages': '2Mi'},"
        " 'gpus': [{'gpuClassName': 'x'}, {'gpuClassName': 'y'}, {'gpuClassName': 'x'}]}}");
}

TEST(demand_matches_what_the_agent_would_allocate)
{
    g_autoptr(json_t) spec = class_spec(), demand = demand_of(spec, NULL);
    g_autoptr(json_t) quantities = demand_to_quantities(demand);
    test_assert_json(quantities,
                     "{'cpu': '1000m', 'memory': '194Mi', 'hugepages-2Mi': '1Gi',"
                     " 'ephemeral-storage': '954Mi', 'storage.dvpnode.io/fast': '1Gi',"
                     " 'dvpnode.io/gpus': '3', 'gpu.dvpnode.io/x': '2', 'gpu.dvpnode.io/y': '1'}");
    json_put_text(quantities, "cpu", "1");
    g_assert_true(demand_equals_quantities(demand, quantities));
    json_put_text(quantities, "cpu", "2");
    g_assert_false(demand_equals_quantities(demand, quantities));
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
    g_autoptr(json_t) spec = class_spec(), instance = test_json(INSTANCE);
    PodSubject subject = { instance, spec };
    g_autoptr(json_t) first = pod_for_placement(subject), again = pod_for_placement(subject);
    json_put(instance, PLACEMENT_REFUSALS, test_json("[{'host': 'h'}]"));
    g_autoptr(json_t) second = pod_for_placement(subject),
                      bound = pod_for_reservation(subject, "g");
    g_assert_cmpstr(object_name(first), ==, object_name(again));
    g_assert_cmpstr(object_name(first), !=, object_name(second));
    g_assert_true(pod_is_equivalent(first, second) && pod_is_equivalent(first, bound));

    json_put_text(instance, "metadata.uid", "2");
    g_autoptr(json_t) of_recreated = pod_for_reservation(subject, "g");
    g_assert_false(pod_is_equivalent(bound, of_recreated));
}
