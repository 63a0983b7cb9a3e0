/* Tests the parsing of YAML and its conversion to JSON. */
#include "api/kinds.h"
#include "cli/manifest/yaml_types.h"
#include "tests/unit/test.h"

static YamlTree *parse(const char *yaml)
{
    g_autoptr(GString) text = g_string_new(yaml);
    YamlTree *tree = tree_parse(text, NULL);
    g_assert_nonnull(tree);
    return tree;
}

TEST(scalars_take_their_type_from_the_schema)
{
    g_autoptr(YamlTree) tree =
        parse("metadata: {name: 123, labels: {a: on, b: no, c: 1e3, d: 1.10}}\n"
              "spec: {cpu: {cores: '4'}, enableParavirtualization: yes,\n"
              "       affinity: {weight: 1, zone: no, id: '2'}}\n");
    g_autoptr(json_t) vm =
        node_to_json(tree->documents->pdata[0], kind_schema(&kinds[KIND_VM], NULL));
    test_assert_json(
        vm,
        "{'metadata': {'name': '123', 'labels': {'a': 'on', 'b': 'no', 'c': '1e3', 'd': '1.10'}},"
        " 'spec': {'cpu': {'cores': 4}, 'enableParavirtualization': true,"
        "          'affinity': {'weight': 1, 'zone': 'no', 'id': '2'}}}");
}

TEST(explicit_keys_override_merged_keys)
{
    g_autoptr(YamlTree) tree = parse("a: &a {x: 1, y: 1}\nb: {<<: [*a, {x: 3, z: 3}], y: 2}\n");
    g_autoptr(json_t) value = node_to_json(tree->documents->pdata[0], NULL);
    test_assert_json(json_at(value, "b"), "{'x': 1, 'y': 2, 'z': 3}");
}

TEST(field_path_resolves_to_its_line)
{
    g_autoptr(YamlTree) tree =
        parse("labels:\n  a: x\n  a.io/b: y\ndisks:\n- size: 1\n- class: a\n");
    const YamlNode *root = tree->documents->pdata[0];
    g_assert_cmpuint(node_line_of(root, "labels.a.io/b"), ==, 3);
    g_assert_cmpuint(node_line_of(root, "disks[1].size"), ==, 6);
    g_assert_cmpuint(node_line_of(root, "absent"), ==, 1);
}

TEST(corrupt_text_is_parsed_or_rejected_with_a_line_number)
{
    static const char sample[] =
        "a: &x {b: [1, 'c'], d: \"e\"}\nf:\n  <<: *x\n  g: |\n    h\n---\n- !!str i\n";
    static const char letters[] = "&*:-[]{}'\"|<!#\n\t x\xff";
    g_autoptr(GRand) random = test_random();
    for (int i = 0; i < 3000; i++) {
        g_autoptr(GString) text = g_string_new(sample);
        for (int j = 0; j < 3; j++)
            text->str[g_rand_int_range(random, 0, sizeof sample - 1)] =
                letters[g_rand_int_range(random, 0, sizeof letters)];
        g_autoptr(GError) error = NULL;
        g_autoptr(YamlTree) tree = tree_parse(text, &error);
        g_assert_true(tree || g_ascii_isdigit(error->message[0]));
        for (guint j = 0; tree && j < tree->documents->len; j++) {
            g_autoptr(json_t) value = node_to_json(tree->documents->pdata[j], NULL);
            g_assert_nonnull(value);
        }
    }
}
