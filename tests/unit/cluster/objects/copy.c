/* Tests the local copies of cluster objects, and the references between objects. */
#include "cluster/objects/copy.h"
#include "tests/unit/test.h"

static char *list_referents(const char *text, const char *namespace)
{
    g_autoptr(json_t) object = test_json(text), keys = json_array();
    g_autoptr(json_t) referents = copy_list_references(object, namespace);
    size_t i;
    json_t *referent;
    json_array_foreach (referents, i, referent) {
        g_autofree char *key = object_key(referent);
        json_array_append_new(keys, json_string(key));
    }
    return json_join_texts(keys, " ");
}

TEST(a_class_finds_its_image_in_the_instances_namespace)
{
    const char *class = "{'kind': 'DVPInstanceClass', 'spec': {'rootDisk': {'storageClass': '',"
                        " 'image': {'kind': 'VirtualDisk', 'name': 'd'}}, 'additionalDisks': "
                        "[{'storageClass': 's'}]}}";
    g_autofree char *used = list_referents(class, "n"), *alone = list_referents(class, NULL);
    g_assert_cmpstr(used, ==, "VirtualDisk/n/d StorageClass//s");
    g_assert_cmpstr(alone, ==, "StorageClass//s");
}

TEST(a_cluster_image_finds_its_secret_in_the_default_namespace)
{
    g_autofree char *keys = list_referents("{'kind': 'ClusterVirtualImage', 'spec': {'dataSource': "
                                           "{'http': {'secretRef': {'name': 's'}}}}}",
                                           "n");
    g_assert_cmpstr(keys, ==, "Secret/default/s");
}

TEST(the_next_copy_ends_staging_even_if_the_source_has_the_annotation)
{
    g_autoptr(json_t) instance =
        test_json("{'kind': 'DVPInstance', 'spec': {}, 'metadata': {'name': 'a', 'namespace': 'n',"
                  " 'finalizers': ['f'], 'annotations': {'dvpnode.io/staged': 'true'}}}");
    g_autoptr(json_t) staged = copy_build_staged(instance);
    g_assert_true(copy_is_staged(staged) && object_is_paused(staged) && object_is_copy(staged));
    object_annotate(staged, "own", "1");
    g_autoptr(json_t) copy = copy_build(instance, staged);
    g_assert_false(copy_is_staged(copy) || object_is_paused(copy));
    g_assert_nonnull(object_annotation(copy, "own"));
    g_assert_null(json_at(copy, "metadata.finalizers"));
}
