/* Tests the accounting of VM and host resources. */
#include "agent/host/resources.h"

#include "api/quantity.h"
#include "tests/unit/test.h"

static ResourceList demand(const char *overrides, double memory_overcommit)
{
    g_autoptr(json_t) json =
        test_json("{'cpu': {'cores': 4, 'coreFraction': '25%'}, 'memory': {'size': '8Gi'}}");
    json_object_update_new(json, test_json(overrides));
    g_auto(Settings) settings = { 0 };
    typed_from_json(&settings, json);
    return resources_of_run(&settings, &(Config){ .host.memory_overcommit = memory_overcommit });
}

TEST(a_vm_needs_its_guaranteed_cpu_and_its_memory_plus_overhead)
{
    ResourceList resources = demand("{}", 2);
    g_auto(TextMap) map = { 0 };
    resources_to_map(&map, resources, resources);
    g_autoptr(json_t) json = typed_to_json(&map);
    test_assert_json(json, "{'cpu': '1', 'memory': '8400Mi'}");
    g_assert_true(resources_are_zero(resources_subtract(resources_from_map(&map), resources)));
}

TEST(pinned_memory_gains_nothing_from_overcommit)
{
    g_assert_cmpint(demand("{'gpus': ['a']}", 2).of[RESOURCE_MEMORY], ==, 2 * 8400 * MIB);
}

TEST(hugepages_and_dedicated_cores_come_from_their_own_pools)
{
    ResourceList resources = demand("{'hugepages': '1Gi', 'dedicatedCores': true}", 1);
    g_auto(TextMap) map = { 0 };
    resources_to_map(&map, resources, resources);
    g_autoptr(json_t) json = typed_to_json(&map);
    test_assert_json(
        json, "{'cpu': '0', 'memory': '208Mi', 'dedicatedCores': '4', 'hugepages-1Gi': '8Gi'}");
}

TEST(reserved_resources_and_pools_are_not_allocatable)
{
    Config config = { .host = { 500, GIB, 2, 1 } };
    ResourceList left =
        resources_allocatable((ResourceList){ { 8000, 16 * GIB, 2, GIB, 4 * GIB } }, &config);
    g_assert_cmpint(left.of[RESOURCE_CPU], ==, 11000);
    g_assert_cmpint(left.of[RESOURCE_MEMORY], ==, 10 * GIB);
}
