#include "group/goal.h"

#include "base/clock.h"
#include "group/member.h"
#include "group/rollout_state.h"
#include "group/template.h"
#include "model/class_spec.h"
#include "model/membership.h"
#include "model/userdata.h"

#define RUN_POLICY "virtualMachine.runPolicy"

const char *group_class_name(const json_t *group)
{
    return json_text_at(group, GROUP_CLASS_FIELD);
}

GroupGoal goal_read(const json_t *group, const json_t *class)
{
    json_t *spec = class ? class_spec_of(class) : NULL;
    return (GroupGoal){ group, spec, class ? json_digest(spec) : NULL };
}

void goal_clear(GroupGoal *goal)
{
    json_decref(goal->class_spec);
    g_free(goal->class_digest);
}

/* Returns the spec in a comparable form: user data as a digest, and no empty strings. */
static json_t *normalize_spec(const json_t *instance)
{
    static const char *const ignored[] = { "instanceClassName", "updatePolicy", SPREAD_FIELD };
    json_t *spec = json_copy(json_at(instance, "spec")), *value;
    const char *secret = json_text_at(instance, "spec.cloudInit.secretName"), *key;
    g_autoptr(GBytes) userdata = userdata_from_inline(json_at(spec, "cloudInit"));
    g_autofree char *digest = userdata_digest(userdata);
    json_put(spec, "cloudInit", json_pack("[s, s]", secret ? secret : "", digest));
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        json_put(spec, ignored[i], NULL);
    void *next;
    json_object_foreach_safe (spec, next, key, value)
        if (json_is_string(value) && !json_string_length(value))
            json_object_del(spec, key);
    return spec;
}

/* Ignores user data unless the policy is Recreate, as a guest that keeps its root disk would not
 * run it. For Recreate, compares the user data that the disk first booted with. */
static gboolean matches_template(const GroupGoal *goal, const Member *member)
{
    g_autoptr(json_t) updated =
        json_pack("{s:{s:s}}", "metadata", "name", object_name(member->data));
    template_put_spec(goal->group, member->index, updated);
    const char *first_digest = json_text_at(member->data, "status." FIRST_USER_DATA);
    g_autoptr(json_t) current = normalize_spec(member->data);
    g_autoptr(json_t) wanted = normalize_spec(updated);
    if (!json_text_is(goal->group, "spec.template.spec.updatePolicy", "Recreate")) {
        json_put(current, "cloudInit", NULL);
        json_put(wanted, "cloudInit", NULL);
    } else if (first_digest && !json_at(updated, "spec.cloudInit.secretName")) {
        json_put(current, "cloudInit", json_pack("[s, s]", "", first_digest));
    }
    return json_same(current, wanted);
}

static void compute_drift(const GroupGoal *goal, const char *template, Member *member)
{
    json_t *instance = member->data, *snapshot = json_at(instance, "status.classSnapshot");
    gboolean same_name =
        json_text_is(instance, "spec.instanceClassName", group_class_name(goal->group));
    gboolean same_spec = !snapshot || json_same(snapshot, goal->class_spec);
    gboolean is_requested =
        goal->class_digest &&
        g_strcmp0(object_annotation(instance, UPDATE_ANNOTATION), goal->class_digest) == 0;
    member->is_updating |= same_name && is_requested && !same_spec;

    const char *storage_class = json_text_at(instance, "status.defaultStorageClassName");
    gboolean same_template =
        g_strcmp0(object_annotation(instance, TEMPLATE_ANNOTATION), template) == 0;
    gboolean matches =
        (same_template && !member_has_new_user_data(instance)) || matches_template(goal, member);
    if (matches && same_template && same_name && (same_spec || is_requested))
        member->drift = DRIFT_NONE;
    else if (!matches ||
             !(same_spec || (goal->class_spec && class_spec_differs_only_in_policy(
                                                     snapshot, goal->class_spec, storage_class))))
        member->drift = DRIFT_MACHINE;
    else if (json_text_is(goal->class_spec, RUN_POLICY, "AlwaysOff") &&
             !json_text_is(snapshot, RUN_POLICY, "AlwaysOff"))
        member->drift = DRIFT_STOPS;
    else
        member->drift = DRIFT_POLICY;
}

static int compare_indexes(gconstpointer a, gconstpointer b)
{
    gint64 first = ((const Member *)a)->index, second = ((const Member *)b)->index;
    return (first > second) - (first < second);
}

GArray *goal_read_members(const GroupGoal *goal, const json_t *objects)
{
    g_autoptr(json_t) entries = json_object();
    size_t i;
    json_t *each;
    json_array_foreach (json_at(goal->group, "status.instances"), i, each)
        json_object_set(entries, json_text_at(each, "uid"), each);

    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_autofree char *template = template_digest(goal->group);
    json_array_foreach (objects, i, each) {
        gint64 index = member_index(goal->group, each);
        if (index < 0)
            continue;
        Member member = member_read(each, index, json_object_get(entries, object_uid(each)));
        compute_drift(goal, template, &member);
        g_array_append_val(members, member);
    }
    g_array_sort(members, compare_indexes);
    return members;
}

GroupView goal_view(const GroupGoal *goal, const GArray *members, gboolean has_usable_class)
{
    gint64 now_s = clock_now_s();
    GroupView view = {
        .policy = group_policy_read(goal->group),
        .state = rollout_state_read(json_at(goal->group, "status.record")),
        .members = (const Member *)(gpointer)members->data,
        .count = members->len,
        .now_s = now_s,
        .window = windows_at(json_at(goal->group, "spec.disruptions.windows"), now_s),
        .is_cordoned = !has_usable_class,
    };
    view.policy.is_paused |= !has_usable_class;
    return view;
}
