#include "group/rollout_state.h"
#include "tests/unit/group/simulation.h"

gboolean world_is_blind(const World *world)
{
    return world->now_s < world->sees_s;
}

void world_restart_agent(World *world)
{
    world->returns_s = world->now_s + world_draw(world, 1, world_one_in(world, 4) ? 1500 : 30);
    world->sees_s = world->returns_s + world_draw(world, 0, world_one_in(world, 4) ? 800 : 20);
    world->wake_s = 0;

    g_autoptr(json_t) stored = rollout_state_write(&world->record);
    world->record = rollout_state_read(stored);
    for (Instance *it = world->instances; it < END(world); it++) {
        g_autoptr(json_t) entry = member_state_write(&it->is.state);
        it->is.state = member_state_read(entry);
    }
}

static int count_spare(int max, gpointer data)
{
    const World *world = data;
    return world->hides_room ? SPARE_UNKNOWN : MIN(max, world_spare(world));
}

static gboolean can_follow(const Member *member, GroupStep step, gpointer data, GError **error)
{
    const World *world = data;
    const Instance *it = member->data;
    REQUIRE(world, step == STEP_UPDATE || step == STEP_REPLACE);
    if (!world->has_blocker && !it->has_blocker)
        return TRUE;
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "the image is missing");
    return FALSE;
}

/* The planner sees instance `order[i]` in place i; with no order, instance i. */
static GroupPlan ask_planner(World *world, const int *order)
{
    Member members[MAX_INSTANCES];
    for (int i = 0; i < world->count; i++) {
        Instance *it = &world->instances[order ? order[i] : i];
        members[i] = it->is;
        members[i].data = it;
        members[i].drift = world_lag(world, it);
        if (world_is_blind(world)) {
            members[i].health = it->health_seen;
            members[i].ready_since_s = it->ready_seen_s;
        }
    }
    GroupPlan plan = group_plan(&(GroupView){
        .policy = world->policy,
        .state = world->record,
        .members = members,
        .count = (guint)world->count,
        .now_s = world->now_s,
        .window = world_window(world),
        .is_cordoned = world->is_cordoned,
        .health_is_stale = world_is_blind(world),
        .count_spare = count_spare,
        .can_follow = can_follow,
        .data = world,
    });
    REQUIRE(world, plan.decisions->len == (guint)world->count);
    return plan;
}

#define SAME(field) (a->field == b->field)

static gboolean are_same_records(const MemberState *a, const MemberState *b)
{
    return SAME(verifying_since_s) && SAME(unready_since_s) && SAME(drain_since_s) &&
           SAME(is_new) && SAME(was_restarted) && SAME(approval_has_step);
}

static gboolean are_same_verdicts(const Decision *a, const Decision *b)
{
    return SAME(step) && SAME(wait) && SAME(until_s) && SAME(is_repair) &&
           SAME(has_failed_verification) && SAME(spends_approval) && !a->blocker == !b->blocker &&
           are_same_records(&a->state, &b->state);
}

static gboolean are_same_totals(const GroupPlan *a, const GroupPlan *b)
{
    return SAME(creations) && SAME(not_created) && SAME(unremovable) && SAME(is_halted) &&
           SAME(lacks_spare) && SAME(requeue_s) && SAME(state.expansion) &&
           SAME(state.is_rolling) && SAME(state.last_repair_s) &&
           are_same_records(&a->new_state, &b->new_state);
}

gboolean world_has_no_records(const World *world)
{
    for (const Instance *it = world->instances; it < END(world); it++)
        if (!are_same_records(&it->is.state, &(MemberState){ 0 }))
            return FALSE;
    return !world->record.expansion && !world->record.is_rolling;
}

static void check_any_order_gives(World *world, const GroupPlan *plan)
{
    int order[MAX_INSTANCES] = { 0 };
    for (int i = 0; i < world->count; i++) {
        int place = world_draw(world, 0, i);
        order[i] = order[place];
        order[place] = i;
    }
    g_auto(GroupPlan) again = ask_planner(world, order);
    REQUIRE(world, are_same_totals(plan, &again));
    for (int i = 0; i < world->count; i++)
        REQUIRE(world, are_same_verdicts(verdict_at(plan, order[i]), verdict_at(&again, i)));
}

void world_check_sleep(World *world)
{
    if (world->now_s < world->returns_s)
        return;
    g_auto(GroupPlan) plan = ask_planner(world, NULL);
    gboolean has_overslept = plan.creations || plan.is_halted != world->is_halted;
    for (int i = 0; i < world->count; i++) {
        const Decision *decision = verdict_at(&plan, i);
        has_overslept |= step_taken(decision) || decision->state.drain_since_s !=
                                                     world->instances[i].is.state.drain_since_s;
    }
    if (has_overslept)
        world_trace(world, &plan);
    REQUIRE(world, !has_overslept);
}

static void take_step(World *world, Instance *it, GroupStep step)
{
    if (step == STEP_REPLACE || step == STEP_REMOVE)
        world_delete(world, it);
    else if (step != STEP_RESTART)
        it->revision = world->class;
    if ((step == STEP_UPDATE || step == STEP_RESTART) && it->is.health != HEALTH_STOPPED) {
        it->is.is_updating = TRUE;
        if (it->is.health != HEALTH_BLOCKED)
            world_boot(world, it);
    }
    it->disruptions += step != STEP_REFRESH;
    world->actions++;
}

static void ask_for_drain(World *world, Instance *it, gboolean is_wanted)
{
    it->is.is_drained = FALSE;
    it->drain_asked_s = is_wanted ? world->now_s : 0;
    it->drains_s = 0;
    if (is_wanted && world->drainer != DRAINER_ABSENT)
        it->drains_s =
            world->now_s + (world->drainer == DRAINER_PROMPT ? world_draw(world, 1, 25)
                                                             : world_draw(world, 100, 400));
    world->actions++;
}

static void carry_out(World *world, Instance *it, const Decision *decision)
{
    if (decision->state.drain_since_s != it->is.state.drain_since_s)
        ask_for_drain(world, it, decision->state.drain_since_s != 0);
    it->is.state = decision->state;
    if (step_taken(decision))
        take_step(world, it, decision->step);

    gboolean was_approved = it->is.is_approved;
    it->is.is_approved &= !decision->spends_approval;
    it->is.is_approved |= world->approves_all && decision->wait == WAIT_APPROVAL;
    world->actions += it->is.is_approved != was_approved;
}

static void commit(World *world, const GroupPlan *plan)
{
    int count = world->count;
    for (int i = 0; i < plan->creations; i++, world->actions++) {
        REQUIRE(world, world->count < MAX_INSTANCES);
        world->instances[world->count++] = (Instance){
            .is = { .index = world->next_index++,
                    .created_s = world->now_s,
                    .health = HEALTH_BLOCKED,
                    .removal = REMOVAL_USUAL,
                    .state = plan->new_state },
            .health_seen = HEALTH_CHANGING,
            .revision = world->class,
        };
    }
    world_remember(world, plan);
    for (int i = 0; i < count; i++)
        carry_out(world, &world->instances[i], verdict_at(plan, i));
    world->record = plan->state;
    world->wake_s = plan->requeue_s;
    world->is_halted = plan->is_halted;
}

static void add_to_tally(Tally *tally, const GroupPlan *plan)
{
    tally->plans++;
    tally->halts += plan->is_halted;
    tally->lacks_spare += plan->lacks_spare;
    tally->unmade += plan->not_created > 0;
    tally->unremovable += plan->unremovable > 0;
    for (guint i = 0; i < plan->decisions->len; i++) {
        const Decision *decision = verdict_at(plan, i);
        tally->steps[step_taken(decision)]++;
        tally->waits[decision->wait]++;
        tally->repairs_by_replacing += decision->is_repair && step_taken(decision) == STEP_REPLACE;
    }
}

void world_run_agent(World *world)
{
    if (world->now_s < world->returns_s)
        return;
    for (Instance *it = world->instances; it < END(world) && !world_is_blind(world); it++) {
        it->health_seen = it->is.health;
        it->ready_seen_s = it->is.ready_since_s;
    }
    g_auto(GroupPlan) plan = ask_planner(world, NULL);
    world_trace(world, &plan);
    world_judge(world, &plan);
    check_any_order_gives(world, &plan);
    add_to_tally(world->tally, &plan);
    if (world->loses_commit)
        world_restart_agent(world);
    else
        commit(world, &plan);
    world->loses_commit = FALSE;
}
