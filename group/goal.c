#include "group/goal.h"

#include "base/clock.h"
#include "base/text.h"
#include "group/member.h"
#include "group/template.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/membership.h"
#include "model/userdata.h"

const char *group_class_name(const InstanceGroup *group)
{
    return group->spec.template.spec.instance_class_name;
}

GroupPolicy group_policy_read(const InstanceGroup *group)
{
    const InstanceGroupSpec *spec = &group->spec;
    const RolloutSpec *rollout = &spec->rollout;
    GroupPolicy policy = {
        .replicas = (int)spec->replicas,
        .mode = spec->template.spec.update_policy,
        .max_unavailable = 1,
        .is_paused = rollout->paused,
        .min_ready_s = rollout->min_ready_seconds,
        .ready_timeout_s = rollout->ready_timeout_seconds,
        .needs_approval = spec->disruptions.approval_mode == APPROVAL_MODE_MANUAL,
        .drain_timeout_s = spec->disruptions.drain.timeout_seconds,
        .halts_on_drain_timeout = spec->disruptions.drain.on_timeout == ON_TIMEOUT_HALT,
        .repair_enabled = spec->repair.enabled,
        .unready_s = spec->repair.unready_seconds,
        .repair_interval_s = spec->repair.interval_seconds,
    };
    if (policy.mode == UPDATE_POLICY_RECREATE) {
        policy.max_unavailable = (int)rollout->max_unavailable;
        policy.max_expansion = rollout->has_max_expansion ? (int)rollout->max_expansion : 1;
    }
    return policy;
}

/* Removes the fields that are [] or {}, at any depth. Returns whether `value` is then one too. */
static gboolean drop_empty_fields(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        drop_empty_fields(json_array_get(value, i));
    const char *key;
    json_t *field;
    void *next;
    json_object_foreach_safe (value, next, key, field)
        if (drop_empty_fields(field))
            json_object_del(value, key);
    return json_is_array(value) ? !json_array_size(value)
                                : json_is_object(value) && !json_object_size(value);
}

char *goal_class_digest(const InstanceClassSpec *spec)
{
    g_autoptr(json_t) json = typed_to_json(spec);
    drop_empty_fields(json);
    return json_digest(json);
}

GroupGoal goal_read(const InstanceGroup *group, const InstanceClass *class)
{
    InstanceClassSpec *spec = class_spec_of(class);
    return (GroupGoal){ group, spec, spec ? goal_class_digest(spec) : NULL };
}

void goal_clear(GroupGoal *goal)
{
    typed_free(goal->class_spec);
    g_free(goal->class_digest);
}

/* Returns the spec without the user data, and without the fields whose change needs no rollout. */
static InstanceSpec *comparable_spec(const Instance *instance)
{
    InstanceSpec *spec = typed_dup(&instance->spec);
    text_set(&spec->instance_class_name, NULL);
    text_set(&spec->virtual_machine_ip_address_name, address_name_in(instance));
    spec->update_policy = UPDATE_POLICY_UNSET;
    typed_clear(&spec->topology_spread_constraints);
    typed_clear(&spec->cloud_init);
    return spec;
}

static char *inline_digest(const CloudInit *cloud_init)
{
    g_autoptr(GBytes) userdata = userdata_from_inline(cloud_init);
    return userdata_digest(userdata);
}

/* Where possible, compares the user data that the root disk first booted with. */
static gboolean has_user_data(const Instance *instance, const CloudInit *wanted)
{
    const CloudInit *current = &instance->spec.cloud_init;
    g_autofree char *wanted_digest = inline_digest(wanted);
    if (instance->status.first_user_data_digest && !wanted->secret_name)
        return g_str_equal(instance->status.first_user_data_digest, wanted_digest);
    g_autofree char *digest = inline_digest(current);
    return g_str_equal(digest, wanted_digest) &&
           text_equal(text_or_null(current->secret_name), text_or_null(wanted->secret_name));
}

/* Ignores user data unless the policy is Recreate, as a guest that keeps its root disk would not
 * run it. */
static gboolean matches_template(const GroupGoal *goal, const Member *member)
{
    g_autoptr(Instance) updated =
        as_instance(object_new(KIND_INSTANCE, NULL, object_name(member->instance)));
    template_put_spec(goal->group, member->index, updated);
    g_autoptr(InstanceSpec) current = comparable_spec(member->instance);
    g_autoptr(InstanceSpec) wanted = comparable_spec(updated);
    return typed_equal(current, wanted) &&
           (goal->group->spec.template.spec.update_policy != UPDATE_POLICY_RECREATE ||
            has_user_data(member->instance, &updated->spec.cloud_init));
}

static gboolean is_always_off(const InstanceClassSpec *spec)
{
    return spec && spec->virtual_machine.run_policy == RUN_POLICY_ALWAYS_OFF;
}

static void compute_drift(const GroupGoal *goal, const char *template, Member *member)
{
    const Instance *instance = member->instance;
    const InstanceClassSpec *snapshot = &instance->status.class_snapshot;
    gboolean same_name =
        text_equal(instance->spec.instance_class_name, group_class_name(goal->group));
    gboolean same_spec = !typed_is_set(snapshot) || typed_equal(snapshot, goal->class_spec);
    gboolean is_requested =
        goal->class_digest &&
        text_equal(object_annotation(instance, UPDATE_ANNOTATION), goal->class_digest);
    member->is_updating |= same_name && is_requested && !same_spec;

    const char *storage_class = instance->status.default_storage_class_name;
    gboolean same_template = text_equal(object_annotation(instance, TEMPLATE_ANNOTATION), template);
    gboolean matches =
        (same_template && !member_has_new_user_data(instance)) || matches_template(goal, member);
    if (matches && same_template && same_name && (same_spec || is_requested))
        member->drift = DRIFT_NONE;
    else if (!matches ||
             !(same_spec || (goal->class_spec && class_spec_differs_only_in_policy(
                                                     snapshot, goal->class_spec, storage_class))))
        member->drift = DRIFT_MACHINE;
    else if (is_always_off(goal->class_spec) && !is_always_off(snapshot))
        member->drift = DRIFT_STOPS;
    else
        member->drift = DRIFT_POLICY;
}

static int compare_indexes(gconstpointer a, gconstpointer b)
{
    gint64 first = ((const Member *)a)->index, second = ((const Member *)b)->index;
    return (first > second) - (first < second);
}

static void member_clear(gpointer member)
{
    typed_free(((Member *)member)->state);
}

GArray *goal_read_members(const GroupGoal *goal, const GPtrArray *objects)
{
    g_autoptr(GHashTable) states = g_hash_table_new(g_str_hash, g_str_equal);
    list_foreach (entry, &goal->group->status.instances)
        if (entry->uid)
            g_hash_table_insert(states, (gpointer)entry->uid, (gpointer)&entry->record);

    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_array_set_clear_func(members, member_clear);
    g_autofree char *template = template_digest(goal->group);
    for (guint i = 0; objects && i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        gint64 index = member_index(goal->group, object);
        if (index < 0)
            continue;
        Member member = member_read(as_instance(object), index,
                                    g_hash_table_lookup(states, object_uid(object)));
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
        .state = &goal->group->status.record,
        .members = (const Member *)(gpointer)members->data,
        .count = members->len,
        .now_s = now_s,
        .window = windows_at(&goal->group->spec.disruptions.windows, now_s),
        .is_cordoned = !has_usable_class,
    };
    view.policy.is_paused |= !has_usable_class;
    return view;
}
