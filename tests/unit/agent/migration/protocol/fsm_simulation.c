#include "tests/unit/agent/migration/protocol/fsm_simulation.h"

#include <string.h>

#define BIT(event) (1U << (event))

static gboolean is_wrong(const Scenario *scenario, unsigned kind, MigrationState state)
{
    return scenario->mistake.kind == kind && scenario->mistake.state == state;
}

static gboolean deletes_objects(const Scenario *scenario, MigrationState state)
{
    return migration_state_deletes_objects(state) != is_wrong(scenario, WRONG_DELETES, state);
}

static gboolean apply_event(Side *side, Scenario *scenario, MigrationEvent event)
{
    MigrationState from = side->state;
    scenario->seen_events[from][event] = TRUE;
    side->state = is_wrong(scenario, WRONG_NEXT, from) && scenario->mistake.event == event
                      ? scenario->mistake.to
                      : migration_fsm_next(from, event);
    if (side->state != from)
        side->knows_copied = FALSE;
    return TRUE;
}

static gboolean has_own_disks(const Side *side, const Scenario *scenario)
{
    return !scenario->shared && side->disks != COPY_NONE;
}

static gboolean can_copy(const Simulation *sim, const Scenario *scenario)
{
    const Side *source = &sim->sides[SOURCE], *target = &sim->sides[TARGET];
    return source->state == MIGRATION_STATE_SENDING && source->may_commit &&
           !source->knows_copied && target->state == MIGRATION_STATE_RECEIVING && !target->is_off &&
           (!scenario->live || source->qemu == QEMU_RUNNING);
}

static gboolean begin_copy(Simulation *sim, Scenario *scenario, int unused G_GNUC_UNUSED)
{
    Side *target = &sim->sides[TARGET];
    if (!can_copy(sim, scenario))
        return FALSE;
    target->disks = scenario->shared ? COPY_CURRENT : COPY_PARTIAL;
    target->qemu = scenario->live ? QEMU_PAUSED : QEMU_ABSENT;
    target->has_stale_memory = scenario->live;
    return TRUE;
}

static gboolean end_copy(Simulation *sim, Scenario *scenario, int unused G_GNUC_UNUSED)
{
    Side *source = &sim->sides[SOURCE], *target = &sim->sides[TARGET];
    if (!can_copy(sim, scenario) || target->disks == COPY_NONE ||
        (scenario->live && target->qemu != QEMU_PAUSED))
        return FALSE;
    if (scenario->live)
        source->qemu = QEMU_PAUSED;
    target->disks = source->disks;
    target->has_stale_memory = FALSE;
    source->knows_copied = target->knows_copied = TRUE;
    return TRUE;
}

static gboolean store_copied(Simulation *sim, Scenario *scenario, int role)
{
    return sim->sides[role].knows_copied && apply_event(&sim->sides[role], scenario, ON_COPIED);
}

/* Possible in every state, so that only the state machine decides where the event applies. */
static gboolean give_up(Simulation *sim, Scenario *scenario, int role)
{
    return apply_event(&sim->sides[role], scenario, ON_GIVE_UP);
}

static gboolean send_request(Simulation *sim, Scenario *scenario G_GNUC_UNUSED, int role)
{
    Side *source = &sim->sides[role];
    if (source->state == MIGRATION_STATE_HANDING_OVER)
        sim->requests |= BIT(source->may_commit ? ON_COMMIT : ON_ABORT);
    else if (source->state == MIGRATION_STATE_RECALLING)
        sim->requests |= BIT(ON_ABORT);
    else if (source->state == MIGRATION_STATE_CLOSING)
        sim->requests |= BIT(ON_FORGET);
    else
        return FALSE;
    source->may_commit = FALSE;
    return !source->is_off;
}

/* Does one part of the state's work, or applies ON_DONE if none is left. */
static gboolean do_work(Simulation *sim, Scenario *scenario, int role)
{
    Side *side = &sim->sides[role];
    MigrationState state = side->state;
    gboolean stops_qemu = state == MIGRATION_STATE_LEAVING || state == MIGRATION_STATE_RESETTING ||
                          state == MIGRATION_STATE_DISCARDING;
    gboolean resumes = state == MIGRATION_STATE_RESUMING || state == MIGRATION_STATE_STARTING;
    if (stops_qemu && side->qemu != QEMU_ABSENT)
        side->qemu = QEMU_ABSENT;
    else if (resumes && side->qemu == QEMU_PAUSED)
        side->qemu = QEMU_RUNNING;
    else if (deletes_objects(scenario, state) && has_own_disks(side, scenario))
        side->disks = COPY_NONE;
    else if (deletes_objects(scenario, state) && side->has_objects)
        side->has_objects = FALSE;
    else if (stops_qemu || resumes || deletes_objects(scenario, state) ||
             state == MIGRATION_STATE_RECALLING)
        apply_event(side, scenario, ON_DONE);
    return TRUE;
}

static gboolean start_vm(Simulation *sim, Scenario *scenario, int role)
{
    Side *side = &sim->sides[role];
    if (!side->has_objects || side->qemu != QEMU_ABSENT || deletes_objects(scenario, side->state) ||
        migration_state_locks_objects(side->state) != is_wrong(scenario, WRONG_LOCKS, side->state))
        return FALSE;
    side->qemu = QEMU_RUNNING;
    return TRUE;
}

static gboolean fence(Simulation *sim, Scenario *scenario, int role)
{
    sim->sides[role].has_fenced = TRUE;
    return sim->sides[!role].is_off && apply_event(&sim->sides[role], scenario, ON_FENCED);
}

/* Leaves the request in flight, as a duplicate. The source accepts the response only in the state
 * that sent the request. */
static gboolean deliver_and_keep_request(Simulation *sim, Scenario *scenario, int request)
{
    Side *target = &sim->sides[TARGET];
    if (!(sim->requests & BIT(request)))
        return FALSE;
    if (request == ON_OFFER) {
        if (!target->has_objects)
            apply_event(target, scenario, ON_OFFER);
        target->has_objects |= target->state == MIGRATION_STATE_RECEIVING;
        return TRUE;
    }
    apply_event(target, scenario,
                request == ON_COMMIT && !target->knows_copied ? ON_GIVE_UP : request);
    if (sim->sides[SOURCE].state ==
        (request == ON_FORGET ? MIGRATION_STATE_CLOSING : MIGRATION_STATE_HANDING_OVER))
        sim->responses |= BIT(is_wrong(scenario, WRONG_RESPONSE, target->state)
                                  ? scenario->mistake.event
                                  : migration_fsm_response(target->state));
    return TRUE;
}

/* Also models an offer that the target refuses. */
static gboolean lose_message(Simulation *sim, Scenario *scenario G_GNUC_UNUSED, int message)
{
    sim->requests &= ~BIT(message);
    sim->responses &= ~BIT(message);
    return TRUE;
}

static gboolean deliver_request(Simulation *sim, Scenario *scenario, int request)
{
    return deliver_and_keep_request(sim, scenario, request) && lose_message(sim, scenario, request);
}

/* Duplicate responses are not modelled: the first one either ends the state or is ignored. */
static gboolean deliver_response(Simulation *sim, Scenario *scenario, int response)
{
    return (sim->responses & BIT(response)) &&
           apply_event(&sim->sides[SOURCE], scenario, response) &&
           lose_message(sim, scenario, response);
}

static gboolean restart(Simulation *sim, Scenario *scenario G_GNUC_UNUSED, int role)
{
    sim->sides[role].may_commit = sim->sides[role].knows_copied = FALSE;
    return TRUE;
}

/* Combined with a restart, models a host reboot, or a libvirtd whose failure kills QEMU. */
static gboolean stop_qemu(Simulation *sim, Scenario *scenario G_GNUC_UNUSED, int role)
{
    sim->sides[role].qemu = QEMU_ABSENT;
    return TRUE;
}

static gboolean switch_off(Simulation *sim, Scenario *scenario, int role)
{
    sim->sides[role].is_off = TRUE;
    return !sim->sides[!role].is_off && restart(sim, scenario, role) &&
           stop_qemu(sim, scenario, role);
}

// clang-format off
#define ON_BOTH(name, apply) \
    { "source: " name, apply, SOURCE }, { "target: " name, apply, TARGET }
#define REQUESTS(name, apply) \
    { "offer " name, apply, ON_OFFER }, { "commit " name, apply, ON_COMMIT }, \
    { "abort " name, apply, ON_ABORT }, { "forget " name, apply, ON_FORGET }
#define RESPONSES(name, apply) \
    { "Open " name, apply, ON_UNDECIDED },       { "Taken " name, apply, ON_TAKEN }, \
    { "Refused " name, apply, ON_REFUSED }, { "Gone " name, apply, ON_GONE }

const Action sim_actions[] = {
    { "the copy begins", begin_copy },
    { "the copy ends", end_copy },
    { "source: stores that it has copied", store_copied, SOURCE },
    { "source: sends a request", send_request, SOURCE },
    ON_BOTH("gives up", give_up),
    ON_BOTH("does its state's work", do_work),
    ON_BOTH("the run policy starts the VM", start_vm),
    ON_BOTH("its peer is fenced", fence),
    REQUESTS("arrives", deliver_request),
    RESPONSES("arrives", deliver_response),

    [SIM_FAIR_ACTIONS] = REQUESTS("arrives, and will again", deliver_and_keep_request),
    REQUESTS("is lost", lose_message),
    RESPONSES("is lost", lose_message),
    ON_BOTH("the agent or libvirtd restarts", restart),
    ON_BOTH("QEMU ends", stop_qemu),
    ON_BOTH("goes off for good", switch_off),
    { NULL },
};
// clang-format on

Simulation sim_begin(Scenario *scenario)
{
    Simulation sim = { .key = 0 };
    Side *source = &sim.sides[SOURCE];
    source->state = sim.sides[TARGET].state = MIGRATION_STATE_SETTLED;
    source->has_objects = source->may_commit = TRUE;
    source->disks = COPY_CURRENT;
    source->qemu = scenario->live ? QEMU_RUNNING : QEMU_ABSENT;
    apply_event(source, scenario, ON_BEGIN);
    sim.sides[TARGET].disks = scenario->shared ? COPY_CURRENT : COPY_NONE;
    sim.requests = BIT(ON_OFFER);
    return sim;
}

static Flaw run_guest(Side *side, Side *other, const Scenario *scenario)
{
    if (other->qemu == QEMU_RUNNING)
        return FLAW_TWO_GUESTS;
    if (side->has_stale_memory)
        return FLAW_STALE_MEMORY;
    if (side->disks != COPY_CURRENT && !(side->disks == COPY_STALE && side->has_fenced))
        return FLAW_STALE_DISKS;
    side->disks = COPY_CURRENT;
    if (!scenario->shared && other->disks == COPY_CURRENT)
        other->disks = COPY_STALE;
    other->has_stale_memory = other->qemu == QEMU_PAUSED;
    return FLAW_NONE;
}

gboolean sim_apply(Simulation *sim, Scenario *scenario, const Action *action)
{
    const Simulation before = *sim;
    if (!action->apply(sim, scenario, action->argument))
        return FALSE;
    for (int role = SOURCE; role <= TARGET; role++) {
        Side *side = &sim->sides[role];
        /* A host that is off does nothing, but the messages that it sent may still arrive. */
        if (before.sides[role].is_off && memcmp(side, &before.sides[role], sizeof *side) != 0)
            return FALSE;
        side->has_stale_memory &= side->qemu != QEMU_ABSENT;
    }
    Side *source = &sim->sides[SOURCE];
    if (source->state != before.sides[SOURCE].state || source->is_off)
        sim->responses = 0;
    if (sim->sides[TARGET].is_off)
        sim->requests = 0;
    source->may_commit &=
        source->state == MIGRATION_STATE_SENDING || source->state == MIGRATION_STATE_HANDING_OVER;
    return sim->key != before.key;
}

Flaw sim_run_guests(Simulation *sim, const Scenario *scenario)
{
    Side *sides = sim->sides;
    for (int role = SOURCE; role <= TARGET; role++)
        if (sides[role].qemu == QEMU_RUNNING)
            return run_guest(&sides[role], &sides[!role], scenario);
    return sides[SOURCE].disks == COPY_CURRENT || sides[TARGET].disks == COPY_CURRENT
               ? FLAW_NONE
               : FLAW_DISKS_LOST;
}

static gboolean owns_vm(const Side *side)
{
    gboolean has_usable_disks =
        side->disks == COPY_CURRENT || (side->disks == COPY_STALE && side->has_fenced);
    return side->has_objects && has_usable_disks &&
           (side->is_off || (side->state == MIGRATION_STATE_SETTLED && side->qemu != QEMU_PAUSED));
}

static gboolean is_off_or_empty(const Side *side, const Scenario *scenario)
{
    return side->is_off || (side->state == MIGRATION_STATE_SETTLED && !side->has_objects &&
                            !has_own_disks(side, scenario) && side->qemu == QEMU_ABSENT);
}

gboolean sim_ends_with(const Simulation *sim, const Scenario *scenario, Role owner)
{
    return !sim->requests && owns_vm(&sim->sides[owner]) &&
           is_off_or_empty(&sim->sides[!owner], scenario);
}
