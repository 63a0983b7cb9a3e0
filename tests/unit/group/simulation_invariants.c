#include "tests/unit/group/simulation.h"

/* The rules read what is true of the world and what a plan does to it, and none of the records. */

static gboolean is_held(const Instance *it)
{
    return it->is.is_paused || it->is.is_migrating;
}

static gboolean is_serving(const Instance *it)
{
    return it->is.health == HEALTH_READY && !it->is.is_deleting && !it->is.is_migrating;
}

static gboolean is_available(const World *world, const Instance *it)
{
    return is_serving(it) && world->now_s - it->is.ready_since_s >= world->policy.min_ready_s;
}

static gboolean is_left_unready(const Instance *it)
{
    return it->is_unproven && it->is.health != HEALTH_READY;
}

static const Decision *verdict_on(const World *world, const GroupPlan *plan, const Instance *it)
{
    return verdict_at(plan, it - world->instances);
}

static gboolean is_of_roll(const Decision *decision)
{
    return !decision->is_repair &&
           (decision->step == STEP_UPDATE || decision->step == STEP_REPLACE);
}

static int count_staying(const World *world)
{
    int count = 0;
    for (const Instance *it = world->instances; it < END(world); it++)
        count += !it->is.is_deleting;
    return count;
}

static gboolean has_outdated(const World *world)
{
    for (const Instance *it = world->instances; it < END(world); it++)
        if (!it->is.is_deleting && world_lag(world, it) == DRIFT_MACHINE)
            return TRUE;
    return FALSE;
}

static gboolean must_halt(const World *world)
{
    for (const Instance *it = world->instances; it < END(world); it++)
        if (it->rolled_s && world->now_s - it->rolled_s >= world->policy.ready_timeout_s &&
            it->is.health == HEALTH_UNREADY && !it->is.is_deleting &&
            world_lag(world, it) != DRIFT_MACHINE)
            return world->policy.mode != ROLLOUT_MANUAL;
    return FALSE;
}

static void judge_creations(const World *world, const GroupPlan *plan)
{
    const GroupPolicy *policy = &world->policy;
    REQUIRE(world, plan->creations >= 0);
    if (!plan->creations)
        return;
    REQUIRE(world, !world->is_cordoned);
    REQUIRE(world, world->count + plan->creations <= policy->replicas + policy->max_expansion);

    int staying = 0, spare = world_spare(world);
    for (const Instance *it = world->instances; it < END(world); it++) {
        gboolean stays =
            !it->is.is_deleting && step_taken(verdict_on(world, plan, it)) < STEP_REPLACE;
        staying += stays;
        spare -= stays && it->is.health == HEALTH_BLOCKED;
    }
    if (staying + plan->creations <= policy->replicas)
        return;
    REQUIRE(world, has_outdated(world) && !policy->is_paused && !plan->is_halted);
    REQUIRE(world, !world->hides_room && plan->creations <= spare);
}

static void judge_budget(const World *world, const GroupPlan *plan)
{
    int left = 0, lost = 0, updates = 0;
    for (const Instance *it = world->instances; it < END(world); it++) {
        const Decision *decision = verdict_on(world, plan, it);
        /* A drain takes a node out of service as well. */
        gboolean drains = decision->wait == WAIT_DRAIN || decision->wait == WAIT_DRAIN_TIMED_OUT;
        left += is_available(world, it) && step_taken(decision) <= STEP_REFRESH && !drains;
        lost += is_serving(it) && is_of_roll(decision) && (drains || step_taken(decision));
        updates += step_taken(decision) == STEP_UPDATE && it->is.has_run &&
                   it->is.health != HEALTH_STOPPED;
    }
    REQUIRE(world, !lost || left >= world->policy.replicas - world->policy.max_unavailable);
    REQUIRE(world, updates <= 1);
}

static void judge_disruption(const World *world, const Instance *it, const Decision *decision)
{
    const GroupPolicy *policy = &world->policy;
    gboolean is_rollback = !decision->is_repair && is_left_unready(it) &&
                           (decision->step == STEP_UPDATE || it->is_of_roll);
    gboolean is_off = it->is.health == HEALTH_STOPPED;
    if (!it->is.has_run || is_rollback || (is_off && decision->step == STEP_UPDATE))
        return;
    REQUIRE(world, world_window(world).is_open);
    REQUIRE(world, !policy->needs_approval || (it->is.is_approved && decision->spends_approval));
    if (!policy->drain_timeout_s || is_off)
        return;
    REQUIRE(world, it->drain_asked_s);
    REQUIRE(world, it->is.is_drained || !policy->halts_undrained);
    REQUIRE(world,
            it->is.is_drained || world->now_s - it->drain_asked_s >= policy->drain_timeout_s);
}

static void judge_roll(const World *world, const GroupPlan *plan, const Instance *it,
                       GroupStep step)
{
    const GroupPolicy *policy = &world->policy;
    REQUIRE(world, world_lag(world, it) == DRIFT_MACHINE);
    REQUIRE(world, !policy->is_paused);
    REQUIRE(world, !plan->is_halted);
    REQUIRE(world, policy->mode != ROLLOUT_MANUAL);
    gboolean is_barred = world->has_blocker || it->has_blocker;
    REQUIRE(world, (step == STEP_REPLACE) == (policy->mode == ROLLOUT_RECREATE || is_barred));
    if (!it->is.has_run)
        return;
    gboolean has_successor = count_staying(world) > policy->replicas;
    REQUIRE(world, !is_barred || (step == STEP_REPLACE && (has_successor || is_left_unready(it))));
    if (step != STEP_UPDATE || it->is.health == HEALTH_STOPPED)
        return;
    for (const Instance *other = world->instances; other < END(world); other++)
        if (other->is.has_run && !other->is.is_deleting && world_lag(world, other) != DRIFT_MACHINE)
            REQUIRE(world, !other->rolled_s || is_available(world, other) ||
                               other->is.is_migrating || other->is.health == HEALTH_STOPPED);
}

static gboolean is_mostly_unhealthy(const World *world)
{
    int running = 0, unhealthy = 0;
    for (const Instance *it = world->instances; it < END(world); it++) {
        running += !it->is.is_deleting && it->is.health != HEALTH_STOPPED;
        unhealthy += !it->is.is_deleting && it->is.health == HEALTH_UNREADY;
    }
    return unhealthy >= 2 && 2 * unhealthy > running;
}

static void judge_repair(const World *world, const Instance *it, GroupStep step)
{
    const GroupPolicy *policy = &world->policy;
    REQUIRE(world, policy->repairs && it->is.health == HEALTH_UNREADY);
    REQUIRE(world, it->unready_since_s && world->now_s - it->unready_since_s >= policy->unready_s);
    REQUIRE(world, world->now_s - world->last_repair_s >= policy->repair_interval_s);
    REQUIRE(world, !is_mostly_unhealthy(world));
    REQUIRE(world, step == (it->was_restarted ? STEP_REPLACE : STEP_RESTART));
    if (step == STEP_REPLACE)
        REQUIRE(world, policy->mode == ROLLOUT_RECREATE && !world->has_blocker && !it->has_blocker);
}

static gboolean goes_before(const Instance *a, const Instance *b)
{
    if (a->is.removal != REMOVAL_USUAL || b->is.removal != REMOVAL_USUAL)
        return a->is.removal < b->is.removal;
    if ((a->is.health == HEALTH_READY) != (b->is.health == HEALTH_READY))
        return b->is.health == HEALTH_READY;
    if (a->is.health != HEALTH_READY && a->is.has_run != b->is.has_run)
        return b->is.has_run;
    return a->is.created_s > b->is.created_s && !b->drain_asked_s;
}

static void judge_removal(const World *world, const GroupPlan *plan, const Instance *it)
{
    int staying = count_staying(world);
    for (const Instance *other = world->instances; other < END(world); other++) {
        if (verdict_on(world, plan, other)->step == STEP_REMOVE)
            staying--;
        else if (!other->is.is_deleting && !is_held(other))
            REQUIRE(world, !goes_before(other, it));
    }
    REQUIRE(world, staying >= world->policy.replicas);
}

static void judge_step(const World *world, const GroupPlan *plan, const Instance *it)
{
    const Decision *decision = verdict_on(world, plan, it);
    GroupStep step = decision->step;
    REQUIRE(world, !world_is_blind(world));
    REQUIRE(world, !is_held(it) && !it->is.is_deleting);
    REQUIRE(world, step < STEP_REPLACE || it->is.removal != REMOVAL_NEVER);
    if (step == STEP_REFRESH) {
        REQUIRE(world, world_lag(world, it) == DRIFT_POLICY);
        return;
    }
    judge_disruption(world, it, decision);
    if (step == STEP_REMOVE)
        judge_removal(world, plan, it);
    else if (step == STEP_STOP)
        REQUIRE(world, world_lag(world, it) == DRIFT_STOPS && !world->policy.is_paused);
    else if (is_of_roll(decision))
        judge_roll(world, plan, it, step);
    else
        judge_repair(world, it, step);
}

static void judge_annotations(const World *world, const Instance *it, const Decision *decision)
{
    gboolean asks =
        decision->state.drain_since_s && decision->state.drain_since_s != it->drain_asked_s;
    gboolean withdraws = !decision->state.drain_since_s && it->drain_asked_s;
    if (world_is_blind(world))
        REQUIRE(world, !asks && !withdraws && !decision->spends_approval);
    if (asks) {
        REQUIRE(world, decision->wait == WAIT_DRAIN && world_window(world).is_open);
        REQUIRE(world, !is_held(it) && it->is.health != HEALTH_STOPPED);
        REQUIRE(world, it->is.is_approved || !world->policy.needs_approval);
    }
    if (withdraws && it->is_drained_and_down)
        REQUIRE(world, it->is.health == HEALTH_READY || it->is.health == HEALTH_STOPPED);
    REQUIRE(world, !decision->spends_approval || decision->wait == WAIT_NONE);
}

/* It may have to wait, but the status must say for what. */
static gboolean is_due_for_repair(const World *world, const Instance *it)
{
    return world->policy.repairs && !world_is_blind(world) && it->is.health == HEALTH_UNREADY &&
           !is_held(it) && !it->is.is_deleting && !it->is_unproven && it->unready_since_s &&
           world->now_s - it->unready_since_s >= world->policy.unready_s;
}

void world_judge(const World *world, const GroupPlan *plan)
{
    int repairs = 0;
    for (const Instance *it = world->instances; it < END(world); it++) {
        const Decision *decision = verdict_on(world, plan, it);
        if (step_taken(decision))
            judge_step(world, plan, it);
        judge_annotations(world, it, decision);
        REQUIRE(world, decision->step || !is_due_for_repair(world, it));
        repairs += step_taken(decision) && decision->is_repair;
        REQUIRE(world, (decision->wait == WAIT_BLOCKER) == (decision->blocker != NULL));
    }
    REQUIRE(world, repairs <= 1);
    REQUIRE(world, !plan->requeue_s || plan->requeue_s > world->now_s);
    REQUIRE(world, plan->is_halted || world_is_blind(world) || !must_halt(world));
    judge_creations(world, plan);
    judge_budget(world, plan);
}

/* Only what a stored plan has seen counts: no planner can know of the rest. */
static void remember_health(const World *world, Instance *it)
{
    if (it->is.health != HEALTH_UNREADY && it->is.health != HEALTH_CHANGING)
        it->unready_since_s = 0;
    else if (it->is.health == HEALTH_UNREADY && !it->unready_since_s)
        it->unready_since_s = world->now_s;
    if (it->is.health == HEALTH_READY || it->is.health == HEALTH_STOPPED) {
        it->was_restarted = it->is_drained_and_down = FALSE;
        it->rolled_s = 0;
    }
    if (is_available(world, it) || it->is.is_kept_off)
        it->is_unproven = it->is_of_roll = FALSE;
}

void world_remember(World *world, const GroupPlan *plan)
{
    /* A roll lasts until the last old instance has its successor. */
    gboolean is_short = count_staying(world) - plan->creations < world->policy.replicas;
    world->is_replacing = world->policy.mode == ROLLOUT_RECREATE &&
                          (has_outdated(world) || (world->is_replacing && is_short));

    for (Instance *it = world->instances; it < END(world); it++) {
        if (it - world->instances >= plan->decisions->len) {
            it->is_unproven = it->is_of_roll = world->is_replacing;
            it->rolled_s = world->is_replacing ? world->now_s : 0;
            continue;
        }
        if (world_is_blind(world))
            it->unready_since_s = 0;
        else
            remember_health(world, it);
        const Decision *decision = verdict_on(world, plan, it);
        if (step_taken(decision) == STEP_UPDATE || step_taken(decision) == STEP_RESTART)
            it->is_drained_and_down |= it->drain_asked_s && it->is.health != HEALTH_STOPPED;
        if (step_taken(decision) && decision->is_repair) {
            world->last_repair_s = world->now_s;
            it->was_restarted = TRUE;
            it->unready_since_s = 0;
        } else if (step_taken(decision) == STEP_UPDATE) {
            it->is_unproven = TRUE;
            it->was_restarted = FALSE;
            it->unready_since_s = 0;
            it->rolled_s = it->is.health == HEALTH_STOPPED || it->is.health == HEALTH_BLOCKED
                               ? 0
                               : world->now_s;
        }
    }
}
