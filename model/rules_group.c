/* The validation rules of a DVPInstanceGroup that its schema cannot express. */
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

static void check_budgets(const RolloutSpec *rollout, UpdatePolicy policy, Problems *problems)
{
    if (policy == UPDATE_POLICY_RECREATE) {
        if (rollout->has_max_expansion && !rollout->max_expansion && !rollout->max_unavailable)
            problems_add(problems, SEVERITY_ERROR, MAX_UNAVAILABLE,
                         "is 0, and so is maxExpansion, so a rollout cannot progress; raise one");
        return;
    }
    if (policy == UPDATE_POLICY_IN_PLACE && rollout->has_max_unavailable &&
        !rollout->max_unavailable)
        problems_add(problems, SEVERITY_ERROR, MAX_UNAVAILABLE,
                     "cannot be 0 with the updatePolicy InPlace, which restarts one instance at a "
                     "time; remove it, or set spec.template.spec.updatePolicy to Recreate");
    if (rollout->max_unavailable > 1)
        problems_add(problems, SEVERITY_WARNING, MAX_UNAVAILABLE,
                     "applies only if spec.template.spec.updatePolicy is Recreate");
    if (rollout->max_expansion > 0)
        problems_add(problems, SEVERITY_WARNING, MAX_EXPANSION,
                     "applies only if spec.template.spec.updatePolicy is Recreate");
}

static void check_address(const InstanceGroup *group, UpdatePolicy policy, Problems *problems)
{
    const char *name = group->spec.template.spec.virtual_machine_ip_address_name;
    if (name && policy == UPDATE_POLICY_RECREATE)
        problems_add(problems, SEVERITY_ERROR, TEMPLATE_ADDRESS_FIELD,
                     "cannot be used with the updatePolicy Recreate, under which each new instance "
                     "has a new name and index; remove it, or use InPlace");
    else if (name && group->spec.replicas > 1 && !strstr(name, "{{"))
        problems_add(
            problems, SEVERITY_ERROR, TEMPLATE_ADDRESS_FIELD,
            "names one address for several instances; write \"%.63s-{{ instance.index }}\"", name);
}

static void check_placeholders(const char *text, Problems *problems)
{
    g_autofree char *filled = text ? placeholders_fill(text, "", "") : NULL;
    if (filled && text_matches(filled, "\\{\\{ *instance\\."))
        problems_add(problems, SEVERITY_WARNING, USER_DATA,
                     "has an unknown placeholder; only {{ instance.name }} and "
                     "{{ instance.index }} are filled in");
}

static void check_reserved_keys(const TextMap *map, const char *field, Problems *problems)
{
    list_foreach (entry, map) {
        g_autofree char *quoted = text_quote(entry->key);
        if (g_str_has_prefix(entry->key, "dvpnode.io/"))
            problems_add(problems, SEVERITY_ERROR, field,
                         "has %s, but dvpnode.io keys are per instance; set it on an instance",
                         quoted);
    }
}

static void check_windows(const DisruptionWindowList *windows, Problems *problems)
{
    for (size_t i = 0; i < windows->len; i++) {
        const char *from = windows->items[i].from, *to = windows->items[i].to;
        g_autofree char *field = g_strdup_printf("spec.disruptions.windows[%zu].from", i);
        if (g_strcmp0(from, "24:00") == 0)
            problems_add(problems, SEVERITY_ERROR, field,
                         "is the end of the day; write 00:00, and name the next day");
        else if (from && to && g_str_equal(from + strspn(from, "0"), to + strspn(to, "0")))
            problems_add(problems, SEVERITY_ERROR, field,
                         "is the same as \"to\"; for a whole day, write 00:00 and 24:00");
    }
}

void rules_check_group(const InstanceGroup *group, Problems *problems)
{
    const char *name = object_name(group);
    const InstanceTemplate *template = &group->spec.template;
    UpdatePolicy policy = template->spec.update_policy;
    if (name && strlen(name) > MAX_NAME_LENGTH)
        problems_add(
            problems, SEVERITY_ERROR, "metadata.name",
            "has %zu characters; use at most %d, because its instances' host names append an index",
            strlen(name), MAX_NAME_LENGTH);
    if (policy) {
        check_budgets(&group->spec.rollout, policy, problems);
        check_address(group, policy, problems);
    }
    userdata_check_choice(&template->spec.cloud_init, "spec.template.spec.cloudInit", problems);
    check_placeholders(template->spec.cloud_init.user_data, problems);
    check_reserved_keys(&template->metadata.labels, "spec.template.metadata.labels", problems);
    check_reserved_keys(&template->metadata.annotations, "spec.template.metadata.annotations",
                        problems);
    check_windows(&group->spec.disruptions.windows, problems);
}

void rules_check_member(const Instance *instance, Problems *problems)
{
    if (membership_owner(instance) && instance->spec.update_policy != UPDATE_POLICY_MANUAL)
        problems_add(problems, SEVERITY_ERROR, "spec.updatePolicy",
                     "must be Manual in an instance of a group; set the policy in the group's "
                     "template");
}
