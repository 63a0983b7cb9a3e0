#include "cluster/objects/pod.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"
#include "tests/unit/test.h"

#define RECORD "{'kind': 'DVPInstance', 'metadata': {'name': 'a', 'namespace': 'n', 'uid': '1'}}"

static json_t *class_spec(void)
{
    return test_json(
        "{'rootDisk': {'size': '1G'}, 'additionalDisks': [{'size': '1Gi', 'storageClass': 'fast'}],"
        " 'virtualMachine': {'cpu': {'cores': 4, 'coreFraction': '25%'}, 'memory': {'size': '1Gi'},"
        " 'additionalAnnotations': {'dvpnode.io/hugepages': '2Mi'},"
        " 'gpus': [{'gpuClassName': 'x'}, {'gpuClassName': 'y'}, {'gpuClassName': 'x'}]}}");
}

TEST(demand_counts_what_the_agent_would_hold)
{
    g_autoptr(json_t) spec = class_spec(), demand = demand_of(spec, NULL);
    g_autoptr(json_t) printed = demand_print(demand);
    test_assert_json(printed,
                     "{'cpu': '1000m', 'memory': '194Mi', 'hugepages-2Mi': '1Gi',"
                     " 'ephemeral-storage': '954Mi', 'storage.dvpnode.io/fast': '1Gi',"
                     " 'dvpnode.io/gpus': '3', 'gpu.dvpnode.io/x': '2', 'gpu.dvpnode.io/y': '1'}");
    json_put_text(printed, "cpu", "1");
    g_assert_true(demand_is_printed_in(demand, printed));
    json_put_text(printed, "cpu", "2");
    g_assert_false(demand_is_printed_in(demand, printed));
}

TEST(long_class_names_stay_apart_within_a_resources_limit)
{
    g_autofree char *first = g_strnfill(253, 'a'), *second = g_strnfill(252, 'a');
    g_autofree char *one = demand_gpu_resource(first), *other = demand_gpu_resource(second);
    g_assert_cmpuint(strlen(strchr(one, '/') + 1), ==, 63);
    g_assert_cmpstr(one, !=, other);
}

TEST(a_refusal_makes_another_pod_that_weighs_the_same)
{
    g_autoptr(json_t) spec = class_spec(), record = test_json(RECORD);
    PodSubject subject = { record, spec };
    g_autoptr(json_t) first = pod_to_place(subject), again = pod_to_place(subject);
    json_put(record, PLACEMENT_REFUSALS, test_json("[{'host': 'h'}]"));
    g_autoptr(json_t) second = pod_to_place(subject), held = pod_to_reserve(subject, "g");
    g_assert_cmpstr(object_name(first), ==, object_name(again));
    g_assert_cmpstr(object_name(first), !=, object_name(second));
    g_assert_true(pod_is_equivalent(first, second) && pod_is_equivalent(first, held));

    json_put_text(record, "metadata.uid", "2");
    g_autoptr(json_t) of_namesake = pod_to_reserve(subject, "g");
    g_assert_false(pod_is_equivalent(held, of_namesake));
}
