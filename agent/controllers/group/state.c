#include "agent/controllers/group/state.h"

#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/vm/events.h"
#include "agent/host/capacity.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/placement.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/lock.h"
#include "base/error.h"
#include "group/actions.h"
#include "group/template.h"
#include "vm/power.h"

static char *find_class_blocker(const Runtime *runtime, const InstanceGroup *group,
                                const InstanceClass *class)
{
    g_autofree char *label = kind_label(&kinds[KIND_INSTANCE_CLASS], group_class_name(group));
    if (!class || object_is_deleting(class))
        return g_strconcat(label, class ? " is being deleted" : " does not exist", NULL);
    g_autofree char *blocker = instance_class_blocker(runtime, class);
    return blocker ? g_strconcat(label, ": ", blocker, NULL) : NULL;
}

/* Corrects the member from its VM's status, which the instance's status trails by a reconcile. */
static void merge_vm_status(GroupState *state, Member *member)
{
    const Runtime *runtime = state->host->runtime;
    const Instance *instance = member->instance;
    const Vm *vm = as_vm(
        store_find(runtime->store, KIND_VM, object_namespace(instance), object_name(instance)));
    g_autofree char *key = object_key(instance);
    member->is_migrating |= lock_find_holder(runtime, key) != NULL;
    if (!object_is_owned_by(vm, instance))
        vm = NULL;
    member->has_run |= vm_is_provisioned(vm);
    member->is_paused |= object_is_paused(vm);
    if (member->is_migrating || member->is_deleting)
        return;

    gboolean is_ready = condition_is_true(vm, "Ready");
    if (member->health == MEMBER_READY
            ? !is_ready || object_is_deleting(vm)
            : vm && vm->status.phase != instance->status.phase && member->health != MEMBER_BLOCKED)
        member->health = MEMBER_CHANGING;
    state->awaits_refresh |= vm && vm->status.run.confirmed && machine_awaits_refresh(runtime, vm);
}

static void read_members(GroupState *state)
{
    g_autofree char *key = object_key(state->goal.group);
    g_autoptr(GPtrArray) keys =
        relations_sources(state->host->runtime->relations, key, LINK_OWNED_BY);
    g_autoptr(GPtrArray) instances = g_ptr_array_new();
    for (guint i = 0; i < keys->len; i++)
        g_ptr_array_add(instances,
                        (gpointer)store_get(state->host->runtime->store, keys->pdata[i]));
    state->members = goal_read_members(&state->goal, instances);
    for (guint i = 0; i < state->members->len; i++)
        merge_vm_status(state, &g_array_index(state->members, Member, i));
}

static int count_capacity(int max, gpointer data)
{
    GroupState *state = data;
    g_clear_error(&state->shortage);
    int count = (int)capacity_count(state->host, state->goal.class_spec, max, &state->shortage);
    /* A GPU that has just been released does not count as free until the next scan. */
    gboolean may_grow = count < max && state->goal.class_spec->virtual_machine.gpus.len &&
                        !gpu_pool_is_current(state->host->gpus) &&
                        state->goal.group->status.summary.state != REASON_NO_ROOM_TO_EXPAND;
    return may_grow ? CAPACITY_UNKNOWN : count;
}

Instance *group_state_updated_instance(const GroupState *state, const Member *member)
{
    Instance *instance = as_instance(object_copy(member->instance));
    template_put_spec(state->goal.group, member->index, instance);
    return instance;
}

static gboolean check_step(const Member *member, GroupStep step, gpointer data, GError **error)
{
    const GroupState *state = data;
    if (state->class_blocker)
        return fail(error, ERROR_NOT_FOUND, "%s", state->class_blocker);
    g_autoptr(Instance) instance = group_state_updated_instance(state, member);
    g_autoptr(Problems) problems = problems_new();
    const InstanceClassSpec *snapshot = &member->instance->status.class_snapshot;
    if (!admit_check(state->host->runtime, member->instance, instance, problems, error))
        return FALSE;
    if (step == STEP_REPLACE)
        return children_can_be_created(state->host, instance, state->goal.class_spec, error);
    return !typed_is_set(snapshot) ||
           children_can_be_updated(state->host, instance, snapshot, state->goal.class_spec, error);
}

GroupState *group_state_new(const HostState *host, const InstanceGroup *group,
                            const InstanceClass *class)
{
    GroupState *state = g_new(GroupState, 1);
    *state = (GroupState){
        .host = host,
        .goal = goal_read(group, class),
        .class_blocker = find_class_blocker(host->runtime, group, class),
    };
    read_members(state);

    state->view = goal_view(&state->goal, state->members, state->class_blocker == NULL);
    state->view.is_cordoned |= OR_EMPTY(store_host(host->runtime->store))->spec.unschedulable;
    state->view.count_capacity = count_capacity;
    state->view.check_step = check_step;
    state->view.data = state;
    return state;
}

/* Checking every member's files is too costly, so only those that the plan deletes are checked. A
 * member that must not be deleted is treated as paused, and the plan is computed again. */
GroupPlan group_state_plan(GroupState *state)
{
    for (;;) {
        GroupPlan plan = group_plan(&state->view);
        gboolean is_safe = TRUE;
        for (guint i = 0; i < state->members->len; i++) {
            Member *member = &g_array_index(state->members, Member, i);
            if (!actions_should_delete_member(member,
                                              &g_array_index(plan.decisions, Decision, i)) ||
                member->is_paused ||
                instance_may_be_removed(state->host->runtime, member->instance, NULL))
                continue;
            member->is_paused = TRUE;
            is_safe = FALSE;
        }
        if (is_safe)
            return plan;
        group_plan_clear(&plan);
    }
}

void group_state_free(GroupState *state)
{
    goal_clear(&state->goal);
    g_free(state->class_blocker);
    g_array_unref(state->members);
    g_clear_error(&state->shortage);
    g_free(state);
}
