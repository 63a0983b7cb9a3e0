/* Decides which surplus instances to remove, and how many instances to create. */
#include "group/planning.h"

/* A migrating member is about to leave anyway, so no other is removed in its place. */
static int rank_for_removal(const Candidate *candidate)
{
    const Member *member = candidate->member;
    if (member->is_migrating)
        return 0;
    if (member->removal == REMOVAL_FIRST)
        return 1;
    if (member->removal == REMOVAL_NEVER || member->is_paused)
        return -1;
    if (member->health != MEMBER_READY)
        return member->has_run ? 3 : 2;
    return candidate_is_draining(candidate) ? 4 : 5;
}

static int count_outdated(const Planning *planning)
{
    int count = 0;
    for (guint i = 0; i < planning->candidates->len; i++)
        count += ((Candidate *)planning->candidates->pdata[i])->member->drift == DRIFT_MACHINE;
    return count;
}

void plan_removals(Planning *planning)
{
    const GroupPolicy *policy = planning->policy;
    RolloutState *state = planning->plan->state;
    int extra = MAX(planning->remaining - policy->replicas, 0);
    int outdated = count_outdated(planning);
    state->expansion = MIN(MIN(state->expansion, policy->max_expansion),
                           MIN(MIN(extra, outdated), policy->replicas));

    int surplus = extra - (int)state->expansion;
    g_autoptr(GPtrArray) ranked = planning_rank(planning, rank_for_removal);
    for (guint i = 0; i < ranked->len && surplus > 0; i++) {
        Candidate *candidate = ranked->pdata[i];
        gboolean is_leaving = gate_propose(candidate, STEP_REMOVE) &&
                              gate_check_rules(planning, candidate) &&
                              gate_check_drain(planning, candidate);
        if (is_leaving)
            gate_take_step(planning, candidate);
        planning->has_surplus |= !is_leaving;
        planning->is_in_flight = TRUE;
        candidate->is_available = FALSE;
        /* Removing an instance that the rollout added reduces the expansion, not the surplus. */
        if (is_leaving && candidate->decision->state->new && state->expansion)
            state->expansion--;
        else
            surplus--;
    }
    planning->plan->unremovable = surplus;
}

/* Counts the members that will need host resources, but have not been allocated them yet. */
static int count_unplaced(const Planning *planning)
{
    int count = 0;
    for (guint i = 0; i < planning->candidates->len; i++) {
        const Candidate *candidate = planning->candidates->pdata[i];
        const Member *member = candidate->member;
        gboolean is_disrupted =
            candidate->is_chosen && candidate->decision->step != STEP_UPDATE_POLICY;
        gboolean may_start = member->is_kept_off && member->drift == DRIFT_POLICY;
        count += !is_disrupted && (member->health == MEMBER_BLOCKED || may_start ||
                                   (!member->has_run && member->health != MEMBER_STOPPED));
    }
    return count;
}

/* Expands only into free capacity: otherwise the instance would wait forever, or preempt a VM. */
static void plan_expansion(Planning *planning, int allowed)
{
    const GroupView *view = planning->view;
    GroupPlan *plan = planning->plan;
    int wanted = MIN(planning->wanted_expansion - (int)plan->state->expansion, allowed);
    if (wanted <= 0)
        return;

    int reserved = plan->creations + count_unplaced(planning);
    int spare = view->is_cordoned ? 0 : view->count_capacity(reserved + wanted, view->data);
    int granted = CLAMP(spare - reserved, 0, wanted);
    plan->lacks_capacity = !granted && spare != CAPACITY_UNKNOWN && !planning->is_in_flight &&
                           !plan->creations && !plan->state->expansion &&
                           !planning->policy->max_unavailable;
    plan->creations += granted;
    plan->state->expansion += granted;
}

void plan_creations(Planning *planning)
{
    const GroupView *view = planning->view;
    const GroupPolicy *policy = planning->policy;
    GroupPlan *plan = planning->plan;
    int missing = MAX(policy->replicas - planning->remaining, 0);
    int allowed = MAX(policy->replicas + policy->max_expansion - (int)view->count, 0);
    plan->creations = view->is_cordoned ? 0 : MIN(missing, allowed);
    plan->not_created = missing - plan->creations;
    plan_expansion(planning, allowed - missing);

    /* The last replacement belongs to the rollout even if no outdated instance is left by then. */
    plan->state->rolling = policy->mode == UPDATE_POLICY_RECREATE &&
                           (count_outdated(planning) || (plan->state->rolling && missing));
    if (plan->state->rolling)
        typed_set(plan->new_state, &(MemberState){ .on_trial_since = view->now_s, .new = TRUE });
    if (plan->creations && plan->state->rolling)
        planning_has_reached(planning, view->now_s + policy->ready_timeout_s);
}
