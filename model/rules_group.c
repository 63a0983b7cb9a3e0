/* The validation rules of a DVPInstanceGroup that its schema cannot express. */
#include "api/object.h"
#include "api/placeholders.h"
#include "base/text.h"
#include "model/membership.h"
#include "model/rules.h"
#include "model/userdata.h"

#define MAX_UNAVAILABLE "spec.rollout.maxUnavailable"
#define MAX_EXPANSION "spec.rollout.maxExpansion"
#define TEMPLATE_ADDRESS_FIELD "spec.template.spec.virtualMachineIPAddressName"
#define USER_DATA "spec.template.spec.cloudInit.userData"

enum {
    /* A host name has at most 63 characters, which must include a dash and a ten-digit index. */
    MAX_NAME_LENGTH = 52,
};

static gboolean is_zero(const json_t *group, const char *field)
{
    return json_is_integer(json_at(group, field)) && json_integer_at(group, field) == 0;
}

static void check_budgets(const json_t *group, const char *policy, Problems *problems)
{
    if (g_str_equal(policy, "Recreate")) {
        if (is_zero(group, MAX_EXPANSION) && !json_integer_at(group, MAX_UNAVAILABLE))
            problems_add(problems, SEVERITY_ERROR, MAX_UNAVAILABLE,
                         "is 0, and so is maxExpansion, so a rollout cannot progress; raise one");
        return;
    }
    if (g_str_equal(policy, "InPlace") && is_zero(group, MAX_UNAVAILABLE))
        problems_add(problems, SEVERITY_ERROR, MAX_UNAVAILABLE,
                     "cannot be 0 with the updatePolicy InPlace, which restarts one instance at a "
                     "time; remove it, or set spec.template.spec.updatePolicy to Recreate");
    if (json_integer_at(group, MAX_UNAVAILABLE) > 1)
        problems_add(problems, SEVERITY_WARNING, MAX_UNAVAILABLE,
                     "applies only if spec.template.spec.updatePolicy is Recreate");
    if (json_integer_at(group, MAX_EXPANSION) > 0)
        problems_add(problems, SEVERITY_WARNING, MAX_EXPANSION,
                     "applies only if spec.template.spec.updatePolicy is Recreate");
}

static void check_address(const json_t *group, const char *policy, Problems *problems)
{
    const char *name = json_text_at(group, TEMPLATE_ADDRESS_FIELD);
    if (name && g_str_equal(policy, "Recreate"))
        problems_add(problems, SEVERITY_ERROR, TEMPLATE_ADDRESS_FIELD,
                     "cannot be used with the updatePolicy Recreate, under which each new instance "
                     "has a new name and index; remove it, or use InPlace");
    else if (name && json_integer_at(group, "spec.replicas") > 1 && !strstr(name, "{{"))
        problems_add(
            problems, SEVERITY_ERROR, TEMPLATE_ADDRESS_FIELD,
            "names one address for several instances; write \"%.63s-{{ instance.index }}\"", name);
}

static void check_placeholders(const json_t *group, Problems *problems)
{
    const char *text = json_text_at(group, USER_DATA);
    g_autofree char *filled = text ? placeholders_fill(text, "", "") : NULL;
    if (filled && text_matches(filled, "\\{\\{ *instance\\."))
        problems_add(problems, SEVERITY_WARNING, USER_DATA,
                     "has an unknown placeholder; only {{ instance.name }} and "
                     "{{ instance.index }} are filled in");
}

static void check_reserved_keys(const json_t *group, const char *field, Problems *problems)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_at(group, field), key, value) {
        g_autofree char *quoted = text_quote(key);
        if (g_str_has_prefix(key, "dvpnode.io/"))
            problems_add(problems, SEVERITY_ERROR, field,
                         "has %s, but dvpnode.io keys are per instance; set it on an instance",
                         quoted);
    }
}

static void check_windows(const json_t *group, Problems *problems)
{
    size_t i;
    json_t *window;
    json_array_foreach (json_at(group, "spec.disruptions.windows"), i, window) {
        const char *from = json_text_at(window, "from"), *to = json_text_at(window, "to");
        g_autofree char *field = g_strdup_printf("spec.disruptions.windows[%zu].from", i);
        if (g_strcmp0(from, "24:00") == 0)
            problems_add(problems, SEVERITY_ERROR, field,
                         "is the end of the day; write 00:00, and name the next day");
        else if (from && to && g_str_equal(from + strspn(from, "0"), to + strspn(to, "0")))
            problems_add(problems, SEVERITY_ERROR, field,
                         "is the same as \"to\"; for a whole day, write 00:00 and 24:00");
    }
}

void rules_check_group(json_t *group, Problems *problems)
{
    const char *name = object_name(group);
    const char *policy = json_text_at(group, "spec.template.spec.updatePolicy");
    if (name && strlen(name) > MAX_NAME_LENGTH)
        problems_add(
            problems, SEVERITY_ERROR, "metadata.name",
            "has %zu characters; use at most %d, because its instances' host names append an index",
            strlen(name), MAX_NAME_LENGTH);
    if (policy) {
        check_budgets(group, policy, problems);
        check_address(group, policy, problems);
    }
    userdata_check_choice(group, "spec.template.spec.cloudInit", problems);
    check_placeholders(group, problems);
    check_reserved_keys(group, "spec.template.metadata.labels", problems);
    check_reserved_keys(group, "spec.template.metadata.annotations", problems);
    check_windows(group, problems);
}

void rules_check_member(const json_t *instance, Problems *problems)
{
    if (membership_owner(instance) && !json_text_is(instance, "spec.updatePolicy", "Manual"))
        problems_add(problems, SEVERITY_ERROR, "spec.updatePolicy",
                     "must be Manual in an instance of a group; set the policy in the group's "
                     "template");
}
