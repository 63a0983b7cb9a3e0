/* Tests the Kubernetes kinds that the agent does not serve. */
#include "cluster/objects/foreign.h"
#include "tests/unit/test.h"

TEST(a_node_keeps_the_fields_that_dvpnode_does_not_use)
{
    g_autoptr(json_t) item =
        test_json("{'metadata': {'name': 'a', 'managedFields': [{}]},"
                  " 'spec': {'podCIDR': 'c', 'taints': [{'key': 'k', 'timeAdded': 't'}]},"
                  " 'status': {'nodeInfo': {'bootID': ''}}}");
    g_autoptr(Object) node = cluster_object_from_json(&node_kind, item);
    g_autoptr(Node) edited = as_node(object_copy(node));
    g_assert_true(object_equal(node, &edited->object));
    edited->spec.unschedulable = TRUE;
    g_assert_false(object_equal(node, &edited->object));

    g_autoptr(json_t) json = object_to_json(&edited->object);
    test_assert_json(json, "{'apiVersion': 'v1', 'kind': 'Node', 'metadata': {'name': 'a'},"
                           " 'spec': {'podCIDR': 'c', 'taints': [{'key': 'k', 'timeAdded': 't'}],"
                           " 'unschedulable': true}, 'status': {'nodeInfo': {'bootID': ''}}}");
}
