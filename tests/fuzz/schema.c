/* Fuzzes validation with a JSON object, and passes valid objects to the code that relies on it. */
#include "api/columns.h"
#include "group/goal.h"
#include "group/template.h"
#include "group/window.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "tests/fuzz/fuzz.h"

enum {
    SOME_TIME_S = 1774746000,
};

static void use_class(const InstanceClass *class)
{
    g_autofree char *blocker = class_spec_blocker(class);
    if (blocker)
        return;
    g_autoptr(InstanceClassSpec) spec = class_spec_of(class);
    object_unref(expand_sample_machine(spec));
    g_assert_true(class_spec_differs_only_in_policy(spec, spec, NULL));
}

static void use_group(InstanceGroup *group)
{
    text_set(&group->metadata.uid, "6f1c7e52-3b0a-4c1d-9e55-0d2a8b7c4f10");
    g_assert_cmpint(group_policy_read(group).replicas, >=, 0);
    WindowState window = windows_at(&group->spec.disruptions.windows, SOME_TIME_S);
    g_assert_true(!window.changes_s || window.changes_s > SOME_TIME_S);
    object_unref(template_new_instance(group, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) object = json_parse((const char *)data, size, NULL);
    g_autoptr(Problems) problems = problems_new();
    const Kind *kind = unstructured_kind(object);
    if (!kind)
        return 0;
    g_autoptr(Object) typed = validate_object(object, problems);
    if (problems_have_severity(problems, SEVERITY_ERROR) || !object_name(typed))
        return 0;

    fuzz_check_revalidation(object);
    g_autoptr(json_t) written = object_to_json(typed);
    g_assert_true(json_equal(object, written));
    g_autoptr(json_t) objects = json_pack("[O]", object);
    json_decref(columns_table(kind, objects, 1, "Metadata"));
    if (kind->id == KIND_INSTANCE_CLASS)
        use_class(as_instance_class(typed));
    if (kind->id == KIND_INSTANCE_GROUP)
        use_group(as_instance_group(typed));
    return 0;
}
