/* Tests of merge patches, strategic merge patches and JSON Patch. */
#include "api/patch.h"
#include "tests/unit/test.h"

static json_t *random_object(GRand *random, int depth)
{
    json_t *object = json_object();
    for (char key[] = "a"; *key < 'e'; (*key)++) {
        int choice = g_rand_int_range(random, 0, depth ? 5 : 4);
        json_object_set_new(object, key,
                            choice == 4   ? random_object(random, depth - 1)
                            : choice == 3 ? json_pack("[i]", g_rand_int_range(random, 0, 2))
                            : choice      ? json_integer(choice)
                                          : NULL);
    }
    return object;
}

TEST(the_patch_between_two_objects_turns_one_into_the_other)
{
    g_autoptr(GRand) random = test_random();
    for (int i = 0; i < 1000; i++) {
        g_autoptr(json_t) before = random_object(random, 3);
        g_autoptr(json_t) after = random_object(random, 3);
        g_autoptr(json_t) original = json_deep_copy(before);
        g_autoptr(json_t) patch = patch_between(before, after);
        g_autoptr(json_t) merged = patch_merge(before, patch);
        g_assert_true(json_equal(merged, after));
        g_assert_true(json_equal(before, original));
    }
}

static json_t *apply_json_patch(const char *target, const char *operations)
{
    g_autoptr(json_t) value = test_json(target);
    g_autoptr(json_t) steps = test_json(operations);
    g_autoptr(GError) error = NULL;
    json_t *result = patch_apply_operations(value, steps, &error);
    g_assert_true((result == NULL) == (error != NULL));
    return result;
}

TEST(json_patch_has_all_six_operations)
{
    g_autoptr(json_t) result =
        apply_json_patch("{'list': [1, 3], 'a/b': 1, 'gone': 0}",
                         "[{'op': 'add', 'path': '/list/1', 'value': 2},"
                         " {'op': 'add', 'path': '/list/-', 'value': 4},"
                         " {'op': 'test', 'path': '/list/2', 'value': 3},"
                         " {'op': 'replace', 'path': '/a~1b', 'value': 5},"
                         " {'op': 'copy', 'from': '/list/0', 'path': '/first'},"
                         " {'op': 'move', 'from': '/a~1b', 'path': '/~0'},"
                         " {'op': 'remove', 'path': '/gone'}]");
    test_assert_json(result, "{'list': [1, 2, 3, 4], 'first': 1, '~': 5}");
}

TEST(json_patch_rejects_invalid_operations)
{
    const char *const patches[] = {
        "[{'op': 'test', 'path': '/a', 'value': 2}]",
        "[{'op': 'remove', 'path': '/b'}]",
        "[{'op': 'add', 'path': '/list/2', 'value': 0}]",
        "[{'op': 'move', 'from': '/list', 'path': '/list/0'}]",
        "[{'op': 'frob', 'path': '/a'}]",
        "[{'op': 'add', 'path': 'a', 'value': 0}]",
        "{}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patches); i++)
        g_assert_null(apply_json_patch("{'a': 1, 'list': [0]}", patches[i]));
}

TEST(json_patch_limits_growth_by_copying)
{
    g_autoptr(GString) steps = g_string_new("[");
    for (int i = 0; i < 40; i++)
        g_string_append_printf(steps, "%s{'op': 'copy', 'from': '/a', 'path': '/a/%d'}",
                               i ? "," : "", i);
    g_assert_null(apply_json_patch("{'a': {'b': 'text'}}", g_string_append_c(steps, ']')->str));
}

TEST(a_strategic_patch_merges_owners_by_uid_and_replaces_other_lists)
{
    g_autoptr(json_t) target = test_json(
        "{'metadata':{'ownerReferences':[{'uid':'1'},{'uid':'2','name':'a'},{'uid':'3'}]},"
        "'list':[1]}");
    g_autoptr(json_t) patch =
        test_json("{'metadata':{'$setElementOrder/ownerReferences':[],'ownerReferences':["
                  "{'uid':'1','$patch':'delete'},{'uid':'2','kind':'b'},{'uid':'4'}]},'list':[2]}");
    g_autoptr(json_t) merged = patch_merge_strategically(target, patch);
    test_assert_json(merged, "{'metadata':{'ownerReferences':[{'uid':'2','name':'a','kind':'b'},"
                             "{'uid':'3'},{'uid':'4'}]},'list':[2]}");
}

TEST(a_strategic_patch_clears_finalizers_with_null)
{
    g_autoptr(json_t) target = test_json("{'metadata':{'finalizers':['a']}}");
    g_autoptr(json_t) patch = test_json("{'metadata':{'finalizers':null}}");
    g_autoptr(json_t) merged = patch_merge_strategically(target, patch);
    test_assert_json(merged, "{'metadata':{}}");
}
