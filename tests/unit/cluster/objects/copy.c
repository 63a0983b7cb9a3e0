/* Tests the local copies of cluster objects, and the references between objects. */
#include "cluster/objects/copy.h"
#include "tests/unit/test.h"

static char *list_referents(const char *text, const char *namespace)
{
    g_autoptr(Object) object = test_object(text);
    g_autoptr(GPtrArray) referents = copy_list_references(object, namespace);
    g_auto(TextList) keys = { 0 };
    for (guint i = 0; i < referents->len; i++) {
        g_autofree char *key = object_key(referents->pdata[i]);
        texts_add(&keys, key);
    }
    return texts_join(&keys, " ");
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

TEST(what_belongs_to_a_host_is_not_a_referent)
{
    static const char *const objects[] = {
        "{'kind': 'Migration', 'spec': {'peer': 'p'}}",
        "{'kind': 'VirtualImage', 'spec': {'persistentVolumeClaim': {'storageClassName': 's'}}}",
        ("{'kind': 'VirtualDisk', 'status': {'storageClassName': 's'}, 'spec': {'dataSource': "
         "{'objectRef': {'kind': 'VirtualDiskSnapshot', 'name': 'd'}}}}"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(objects); i++) {
        g_autofree char *keys = list_referents(objects[i], "n");
        g_assert_cmpstr(keys, ==, "");
    }
}

TEST(the_next_copy_ends_staging_even_if_the_source_has_the_annotation)
{
    g_autoptr(Object) instance = test_object(
        "{'kind': 'DVPInstance', 'spec': {}, 'metadata': {'name': 'a', 'namespace': 'n',"
        " 'finalizers': ['f'], 'annotations': {'dvpnode.io/staged': 'true'}}}");
    g_autoptr(Instance) staged = copy_build_staged(as_instance(instance));
    g_assert_true(copy_is_staged(staged) && object_is_paused(staged) && object_is_copy(staged));
    object_annotate(staged, "own", "1");
    g_autoptr(Instance) copy = as_instance(copy_build(instance, as_object(staged)));
    g_assert_false(copy_is_staged(copy) || object_is_paused(copy));
    g_assert_nonnull(object_annotation(copy, "own"));
    g_assert_cmpuint(copy->metadata.finalizers.len, ==, 0);
}

TEST(a_copy_is_not_rewritten_for_the_order_of_its_copied_keys)
{
    const char *keys = "{\"labels\":[\"z\",\"dvpnode.io/from-cluster\"],\"annotations\":[]}";
    g_autoptr(Object) source =
        test_object("{'kind': 'GPUClass', 'metadata': {'name': 'a', 'labels': {'z': ''}}}");
    g_autoptr(Object) existing = copy_build(source, NULL);
    object_annotate(existing, COPIED_KEYS_ANNOTATION, keys);
    g_autoptr(Object) same = copy_build(source, existing);
    g_assert_true(object_equal(same, existing));

    map_set(&source->metadata.labels, "z", NULL);
    map_set(&source->metadata.labels, "y", "");
    g_autoptr(Object) edited = copy_build(source, existing);
    g_assert_null(object_label_value(edited, "z"));
    test_assert_contains(object_annotation(edited, COPIED_KEYS_ANNOTATION), "\"y\"");
}

TEST(a_copy_lacks_the_clusters_fields_even_if_they_are_empty)
{
    static const char *const sources[][2] = {
        { "{'kind': 'DVPInstance', 'spec': {'topologySpreadConstraints': []}}",
          "spec.topologySpreadConstraints" },
        { "{'kind': 'PriorityClass', 'globalDefault': false}", "globalDefault" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_autoptr(Object) source = test_object(sources[i][0]), copy = copy_build(source, NULL);
        g_autoptr(json_t) json = object_to_json(copy);
        g_assert_null(json_at(json, sources[i][1]));
    }
}
