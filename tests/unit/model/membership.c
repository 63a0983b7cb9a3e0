/* Tests of group membership and user data placeholders. */
#include "model/membership.h"

#include "api/placeholders.h"
#include "tests/unit/test.h"

#define MEMBER_VM                                                                                  \
    "{'kind':'VirtualMachine','metadata':{'name':'pool-7','labels':{'" INDEX_LABEL "':'7'}}}"

TEST(placeholders_are_filled_in_and_other_templates_are_kept)
{
    static const struct {
        const char *text, *filled;
    } cases[] = {
        { "", "" },
        { "{{ instance.name }}", "pool-7" },
        { "{{instance.index}}{{   instance.index }}", "77" },
        { "é: {{ instance.name }}\nb: {{ instance.index }}\n", "é: pool-7\nb: 7\n" },
        { "{{{ instance.index }}}", "{7}" },
        { "{{ v1.local_hostname }} {{ instance.names }} {{ instance_name }} { instance.name }" },
        { "{{ instance.name | upper }} {{ Instance.Name }} {{ instance.index" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *filled = placeholders_fill(cases[i].text, "pool-7", "7");
        g_assert_cmpstr(filled, ==, cases[i].filled ? cases[i].filled : cases[i].text);
    }
}

TEST(a_value_is_taken_literally)
{
    g_autofree char *filled = placeholders_fill("{{ instance.index }}", "a", "\\0");
    g_assert_cmpstr(filled, ==, "\\0");
}

static void assert_userdata(const char *machine, const char *data, gsize size, const char *expected)
{
    g_autoptr(Vm) vm = as_vm(test_object(machine));
    g_autoptr(GBytes) given = g_bytes_new(data, size);
    g_autoptr(GBytes) wanted =
        g_bytes_new(expected ? expected : data, expected ? strlen(expected) : size);
    g_autoptr(GBytes) filled = membership_fill_userdata(given, vm);
    g_assert_true(g_bytes_equal(filled, wanted));
}
#define ASSERT_USERDATA(machine, data, expected)                                                   \
    assert_userdata(machine, data, sizeof(data) - 1, expected)

TEST(only_text_for_a_vm_with_an_index_is_filled_in)
{
    ASSERT_USERDATA(MEMBER_VM, "{{ instance.name }}/{{ instance.index }}", "pool-7/7");
    ASSERT_USERDATA("{'kind':'VirtualMachine','metadata':{'name':'alone'}}", "{{ instance.name }}",
                    NULL);
    ASSERT_USERDATA(MEMBER_VM, "\x1f\x8b{{ instance.name }}", NULL);
    ASSERT_USERDATA(MEMBER_VM, "{{ instance.name }}\0more", NULL);
    ASSERT_USERDATA(MEMBER_VM, "", NULL);

    g_autoptr(Vm) vm = as_vm(test_object(MEMBER_VM));
    g_assert_null(membership_fill_userdata(NULL, vm));
}

static Object *instance_with(const char *metadata)
{
    Object *instance = object_new(KIND_INSTANCE, NULL, NULL);
    test_read(&instance->metadata, metadata);
    return instance;
}

TEST(leaving_removes_only_the_group_metadata)
{
    g_autoptr(Object) instance = instance_with(
        "{"
        "'ownerReferences':[{'kind':'Secret','uid':'s'},{'kind':'DVPInstanceGroup','uid':'g'}],"
        "'labels':{'" GROUP_LABEL "':'pool','" INDEX_LABEL "':'7','team':'a'},"
        "'annotations':{'note':'b','" REMOVAL_ANNOTATION "':'Never',"
        "'" APPROVED_ANNOTATION "':'true','" DRAINED_ANNOTATION "':'true',"
        "'" DRAIN_ANNOTATION "':'x','" UPDATE_ANNOTATION "':'x','" RESTART_ANNOTATION "':'x',"
        "'" TEMPLATE_ANNOTATION "':'x','" TEMPLATE_KEYS_ANNOTATION "':'x'}}");
    g_assert_cmpstr(membership_owner(instance)->uid, ==, "g");
    membership_end(instance);
    g_assert_null(membership_owner(instance));
    test_assert_typed(&instance->metadata,
                      "{'ownerReferences':[{'kind':'Secret','uid':'s'}],"
                      "'labels':{'" INDEX_LABEL "':'7','team':'a'},"
                      "'annotations':{'note':'b','" REMOVAL_ANNOTATION "':'Never'}}");
}

TEST(an_instance_without_labels_or_annotations_can_leave)
{
    g_autoptr(Object) instance =
        instance_with("{'ownerReferences':[{'kind':'DVPInstanceGroup','uid':'g'}]}");
    membership_end(instance);
    test_assert_typed(&instance->metadata, "{}");
}

TEST(the_group_label_alone_is_not_membership)
{
    const char *text = "{'labels':{'" GROUP_LABEL "':'pool'}}";
    g_autoptr(Object) instance = instance_with(text);
    g_assert_null(membership_owner(instance));
    membership_end(instance);
    test_assert_typed(&instance->metadata, text);
}
