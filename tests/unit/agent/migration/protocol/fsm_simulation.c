#include "tests/unit/agent/migration/protocol/fsm_simulation.h"

#include <string.h>

#define BIT(event) (1U << (event))

static gboolean is_wrong(const Rules *rules, unsigned what, MigrationState step)
{
    return rules->mistake.what == what && rules->mistake.step == step;
}

static gboolean drops(const Rules *rules, MigrationState step)
{
    return migration_state_deletes_objects(step) != is_wrong(rules, WRONG_DROPS, step);
}

static gboolean feed(Side *side, Rules *rules, MigrationEvent event)
{
    MigrationState from = side->step;
    rules->fed[from][event] = TRUE;
    side->step = is_wrong(rules, WRONG_NEXT, from) && rules->mistake.event == event
                     ? rules->mistake.to
                     : migration_fsm_next(from, event);
    if (side->step != from)
        side->knows_copied = FALSE;
    return TRUE;
}

static gboolean has_own_disks(const Side *side, const Rules *rules)
{
    return !rules->shared && side->disks != COPY_NONE;
}

static gboolean can_copy(const World *world, const Rules *rules)
{
    const Side *source = &world->sides[SOURCE], *target = &world->sides[TARGET];
    return source->step == MIGRATION_SENDING && source->may_commit && !source->knows_copied &&
           target->step == MIGRATION_RECEIVING && !target->is_off &&
           (!rules->live || source->qemu == QEMU_RUNNING);
}

static gboolean begin_copy(World *world, Rules *rules, int unused G_GNUC_UNUSED)
{
    Side *target = &world->sides[TARGET];
    if (!can_copy(world, rules))
        return FALSE;
    target->disks = rules->shared ? COPY_CURRENT : COPY_PARTIAL;
    target->qemu = rules->live ? QEMU_PAUSED : QEMU_ABSENT;
    target->has_stale_memory = rules->live;
    return TRUE;
}

static gboolean end_copy(World *world, Rules *rules, int unused G_GNUC_UNUSED)
{
    Side *source = &world->sides[SOURCE], *target = &world->sides[TARGET];
    if (!can_copy(world, rules) || target->disks == COPY_NONE ||
        (rules->live && target->qemu != QEMU_PAUSED))
        return FALSE;
    if (rules->live)
        source->qemu = QEMU_PAUSED;
    target->disks = source->disks;
    target->has_stale_memory = FALSE;
    source->knows_copied = target->knows_copied = TRUE;
    return TRUE;
}

static gboolean store_copied(World *world, Rules *rules, int role)
{
    return world->sides[role].knows_copied && feed(&world->sides[role], rules, ON_COPIED);
}

/* In every step, so that the state machine alone decides where it counts. */
static gboolean give_up(World *world, Rules *rules, int role)
{
    return feed(&world->sides[role], rules, ON_GIVE_UP);
}

static gboolean ask(World *world, Rules *rules G_GNUC_UNUSED, int role)
{
    Side *source = &world->sides[role];
    if (source->step == MIGRATION_HANDING_OVER)
        world->requests |= BIT(source->may_commit ? ON_COMMIT : ON_ABORT);
    else if (source->step == MIGRATION_RECALLING)
        world->requests |= BIT(ON_ABORT);
    else if (source->step == MIGRATION_CLOSING)
        world->requests |= BIT(ON_FORGET);
    else
        return FALSE;
    source->may_commit = FALSE;
    return !source->is_off;
}

/* One piece of the step's work or, with none left, ON_DONE. */
static gboolean work(World *world, Rules *rules, int role)
{
    Side *side = &world->sides[role];
    MigrationState step = side->step;
    gboolean ends =
        step == MIGRATION_LEAVING || step == MIGRATION_RESETTING || step == MIGRATION_DISCARDING;
    gboolean resumes = step == MIGRATION_RESUMING || step == MIGRATION_STARTING;
    if (ends && side->qemu != QEMU_ABSENT)
        side->qemu = QEMU_ABSENT;
    else if (resumes && side->qemu == QEMU_PAUSED)
        side->qemu = QEMU_RUNNING;
    else if (drops(rules, step) && has_own_disks(side, rules))
        side->disks = COPY_NONE;
    else if (drops(rules, step) && side->has_objects)
        side->has_objects = FALSE;
    else if (ends || resumes || drops(rules, step) || step == MIGRATION_RECALLING)
        feed(side, rules, ON_DONE);
    return TRUE;
}

static gboolean start(World *world, Rules *rules, int role)
{
    Side *side = &world->sides[role];
    if (!side->has_objects || side->qemu != QEMU_ABSENT || drops(rules, side->step) ||
        migration_state_locks_objects(side->step) != is_wrong(rules, WRONG_HOLDS, side->step))
        return FALSE;
    side->qemu = QEMU_RUNNING;
    return TRUE;
}

static gboolean fence(World *world, Rules *rules, int role)
{
    world->sides[role].has_fenced = TRUE;
    return world->sides[!role].is_off && feed(&world->sides[role], rules, ON_FENCED);
}

/* The request stays under way. The answer is heeded only in the step that asked. */
static gboolean hear_twice(World *world, Rules *rules, int request)
{
    Side *target = &world->sides[TARGET];
    if (!(world->requests & BIT(request)))
        return FALSE;
    if (request == ON_OFFER) {
        if (!target->has_objects)
            feed(target, rules, ON_OFFER);
        target->has_objects |= target->step == MIGRATION_RECEIVING;
        return TRUE;
    }
    feed(target, rules, request == ON_COMMIT && !target->knows_copied ? ON_GIVE_UP : request);
    if (world->sides[SOURCE].step ==
        (request == ON_FORGET ? MIGRATION_CLOSING : MIGRATION_HANDING_OVER))
        world->answers |=
            BIT(is_wrong(rules, WRONG_ANSWER, target->step) ? rules->mistake.event
                                                            : migration_fsm_response(target->step));
    return TRUE;
}

/* It also stands for an offer that is refused. */
static gboolean lose(World *world, Rules *rules G_GNUC_UNUSED, int message)
{
    world->requests &= ~BIT(message);
    world->answers &= ~BIT(message);
    return TRUE;
}

static gboolean hear(World *world, Rules *rules, int request)
{
    return hear_twice(world, rules, request) && lose(world, rules, request);
}

/* A duplicate of an answer would change nothing: the first either ends the step or is ignored. */
static gboolean heed(World *world, Rules *rules, int answer)
{
    return (world->answers & BIT(answer)) && feed(&world->sides[SOURCE], rules, answer) &&
           lose(world, rules, answer);
}

static gboolean restart(World *world, Rules *rules G_GNUC_UNUSED, int role)
{
    world->sides[role].may_commit = world->sides[role].knows_copied = FALSE;
    return TRUE;
}

/* With a restart, this is a host's reboot, or a libvirtd that takes its QEMU along. */
static gboolean end_qemu(World *world, Rules *rules G_GNUC_UNUSED, int role)
{
    world->sides[role].qemu = QEMU_ABSENT;
    return TRUE;
}

static gboolean switch_off(World *world, Rules *rules, int role)
{
    world->sides[role].is_off = TRUE;
    return !world->sides[!role].is_off && restart(world, rules, role) &&
           end_qemu(world, rules, role);
}

// clang-format off
#define ON_BOTH(name, happen) \
    { "source: " name, happen, SOURCE }, { "target: " name, happen, TARGET }
#define REQUESTS(name, happen) \
    { "offer " name, happen, ON_OFFER }, { "commit " name, happen, ON_COMMIT }, \
    { "abort " name, happen, ON_ABORT }, { "forget " name, happen, ON_FORGET }
#define ANSWERS(name, happen) \
    { "Open " name, happen, ON_OPEN },       { "Taken " name, happen, ON_TAKEN }, \
    { "Refused " name, happen, ON_REFUSED }, { "Gone " name, happen, ON_GONE }

const Move world_moves[] = {
    { "the copy begins", begin_copy },
    { "the copy ends", end_copy },
    { "source: stores that it has copied", store_copied, SOURCE },
    { "source: asks", ask, SOURCE },
    ON_BOTH("gives up", give_up),
    ON_BOTH("works on its step", work),
    ON_BOTH("the run policy starts the machine", start),
    ON_BOTH("its peer is fenced", fence),
    REQUESTS("arrives", hear),
    ANSWERS("arrives", heed),

    [WORLD_FAIR_MOVES] = REQUESTS("arrives, and will again", hear_twice),
    REQUESTS("is lost", lose),
    ANSWERS("is lost", lose),
    ON_BOTH("the agent or libvirtd restarts", restart),
    ON_BOTH("QEMU ends", end_qemu),
    ON_BOTH("goes off for good", switch_off),
    { NULL },
};
// clang-format on

World world_begin(Rules *rules)
{
    World world = { .key = 0 };
    Side *source = &world.sides[SOURCE];
    source->has_objects = source->may_commit = TRUE;
    source->disks = COPY_CURRENT;
    source->qemu = rules->live ? QEMU_RUNNING : QEMU_ABSENT;
    feed(source, rules, ON_BEGIN);
    world.sides[TARGET].disks = rules->shared ? COPY_CURRENT : COPY_NONE;
    world.requests = BIT(ON_OFFER);
    return world;
}

static Flaw run_guest(Side *side, Side *other, const Rules *rules)
{
    if (other->qemu == QEMU_RUNNING)
        return FLAW_TWO_GUESTS;
    if (side->has_stale_memory)
        return FLAW_STALE_MEMORY;
    if (side->disks != COPY_CURRENT && !(side->disks == COPY_STALE && side->has_fenced))
        return FLAW_STALE_DISKS;
    side->disks = COPY_CURRENT;
    if (!rules->shared && other->disks == COPY_CURRENT)
        other->disks = COPY_STALE;
    other->has_stale_memory = other->qemu == QEMU_PAUSED;
    return FLAW_NONE;
}

gboolean world_move(World *world, Rules *rules, const Move *move)
{
    const World before = *world;
    if (!move->happen(world, rules, move->argument))
        return FALSE;
    for (int role = SOURCE; role <= TARGET; role++) {
        Side *side = &world->sides[role];
        /* A host that is off does nothing. What it sent before may still arrive. */
        if (before.sides[role].is_off && memcmp(side, &before.sides[role], sizeof *side) != 0)
            return FALSE;
        side->has_stale_memory &= side->qemu != QEMU_ABSENT;
    }
    Side *source = &world->sides[SOURCE];
    if (source->step != before.sides[SOURCE].step || source->is_off)
        world->answers = 0;
    if (world->sides[TARGET].is_off)
        world->requests = 0;
    source->may_commit &=
        source->step == MIGRATION_SENDING || source->step == MIGRATION_HANDING_OVER;
    return world->key != before.key;
}

Flaw world_run(World *world, const Rules *rules)
{
    Side *sides = world->sides;
    for (int role = SOURCE; role <= TARGET; role++)
        if (sides[role].qemu == QEMU_RUNNING)
            return run_guest(&sides[role], &sides[!role], rules);
    return sides[SOURCE].disks == COPY_CURRENT || sides[TARGET].disks == COPY_CURRENT
               ? FLAW_NONE
               : FLAW_DISKS_LOST;
}

static gboolean owns(const Side *side)
{
    gboolean is_whole =
        side->disks == COPY_CURRENT || (side->disks == COPY_STALE && side->has_fenced);
    return side->has_objects && is_whole &&
           (side->is_off || (side->step == MIGRATION_SETTLED && side->qemu != QEMU_PAUSED));
}

static gboolean is_out(const Side *side, const Rules *rules)
{
    return side->is_off || (side->step == MIGRATION_SETTLED && !side->has_objects &&
                            !has_own_disks(side, rules) && side->qemu == QEMU_ABSENT);
}

gboolean world_ends_with(const World *world, const Rules *rules, Role owner)
{
    return !world->requests && owns(&world->sides[owner]) && is_out(&world->sides[!owner], rules);
}
