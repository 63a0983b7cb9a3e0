/* A machine's share of the host's CPU and memory: asking for it, holding it and giving it up. */
#include "agent/controllers/vm/context.h"
#include "api/quantity.h"
#include "base/clock.h"

enum {
    /* A guest that is not Ready by then keeps nobody waiting any longer. */
    LONGEST_TURN_S = 30,
    HUGEPAGE_POLL_S = 5,
};

static gboolean holds_room(const MachinePass *machine)
{
    return json_text_is(machine->status, "allocated.hostBootID", machine->pass->agent->boot_id);
}

static gboolean is_first_start_after_boot(const MachinePass *machine)
{
    return machine_last_ran_before_boot(machine) && !holds_room(machine) &&
           !machine_is_in_a_run(machine);
}

/* A domain may have more memory than its settings say, after a change that half failed. */
static Amounts demand_of_run(const MachinePass *machine)
{
    g_autoptr(json_t) settings = json_deep_copy(machine_present_settings(machine));
    gint64 actual_kib = machine->memory->facts.memory_kib;
    if (actual_kib > quantity_round_up(settings_memory_kib(settings), KIB))
        json_put(settings, "memory.size", json_sprintf("%" G_GINT64_FORMAT "Ki", actual_kib));
    return amounts_of_run(settings, machine->pass->agent->config);
}

static Amounts demand_of(const MachinePass *machine, const json_t *settings)
{
    Amounts demand = amounts_of_run(settings, machine->pass->agent->config);
    return machine_is_in_a_run(machine) ? amounts_most(demand, demand_of_run(machine)) : demand;
}

RoomAnswer machine_ask_for_room(const MachinePass *machine, const json_t *settings)
{
    RoomRequest request = {
        .key = machine->pass->task->key,
        .priority = json_integer_at(machine->status, "priority"),
        .demand = demand_of(machine, settings),
        .after_boot = is_first_start_after_boot(machine),
    };
    return room_ask(machine->pass->agent->room, &request);
}

static const json_t *choose_next_settings(const MachinePass *machine)
{
    if (object_is_deleting(machine->pass->object) || machine_is_stopping(machine))
        return NULL;
    if (!machine_is_in_a_run(machine))
        return machine_wants_on(machine) && (!machine->obstacle || machine->lacks_only_gpus)
                   ? machine->wanted
                   : NULL;
    if (machine->change.restart && machine_restarts_unasked(machine) && !machine->obstacle)
        return machine->wanted;
    return machine->devices ? machine->change.live : NULL;
}

static void report_full(MachinePass *machine)
{
    Pass *pass = machine->pass;
    const RoomAnswer *room = &machine->room;
    Amounts demand = demand_of(machine, machine->next), all = room_allocatable(pass->agent->room);
    g_autofree char *needed = amounts_tell(demand, room->lack);
    g_autofree char *available = amounts_tell(room->available, room->lack);
    g_autofree char *allocatable = amounts_tell(all, room->lack);

    status_report(machine->status, "Pending", "InsufficientResources",
                  amounts_are_zero(amounts_lack(demand, all))
                      ? "It goes on by itself when there is room. See: dvpnode get host"
                      : "It cannot fit this host. Make it smaller, or see the group [host] in the "
                        "agent's configuration.",
                  "it needs %s; it can have %s, out of the host's %s", needed, available,
                  allocatable);
    if (room->lack.of[RESOURCE_HUGEPAGES_2M] || room->lack.of[RESOURCE_HUGEPAGES_1G])
        task_wake_in(pass->task, HUGEPAGE_POLL_S);
}

void machine_find_room(MachinePass *machine)
{
    machine->next = choose_next_settings(machine);
    if (!machine->next)
        return;

    machine->room = machine_ask_for_room(machine, machine->next);
    gboolean lacks = machine->room.verdict == ROOM_FULL || machine->lacks_only_gpus;
    if (lacks && !machine_is_in_a_run(machine) && machine_find_victims(machine))
        return;
    if (machine->room.verdict == ROOM_GO || machine->lacks_only_gpus)
        return;

    if (machine->room.verdict == ROOM_FULL)
        report_full(machine);
    else
        status_report(machine->status, "Pending", "WaitingForTurn", NULL,
                      "machines start by priority, %u at a time, and others come first",
                      machine->pass->agent->config->host.parallel_starts);
    machine_note_obstacle(machine, NULL);
}

static void hold(MachinePass *machine, Amounts amounts)
{
    json_put(machine->status, "allocated", room_record(machine->pass->agent->room, amounts));
}

static void join_queue(MachinePass *machine)
{
    gint64 ticket = json_integer_at(machine->status, "waiting.ticket");
    Amounts demand = demand_of(machine, machine->next);
    json_t *waiting = amounts_record(demand, demand);
    json_put(waiting, "ticket",
             json_integer(ticket ? ticket : store_revision(machine->pass->agent->store)));
    json_put(waiting, "afterHostBoot", is_first_start_after_boot(machine) ? json_true() : NULL);
    json_put(machine->status, "waiting", waiting);
}

/* Between two runs it keeps what it had, so that a restart or a crash costs it no place. */
void machine_release_room(MachinePass *machine)
{
    if (machine_is_in_a_run(machine)) {
        if (!machine_is_stopping(machine) || !holds_room(machine))
            hold(machine, demand_of_run(machine));
    } else if (!machine->next || machine->obstacle || !holds_room(machine)) {
        json_put(machine->status, "allocated", NULL);
    }
}

gboolean machine_claim_room(MachinePass *machine)
{
    if (!machine->next || (machine->lacks_only_gpus && !machine->victims)) {
        room_leave_queue(machine->status);
        return FALSE;
    }
    gboolean needs_gpus = machine->awaits_gpus && machine->next == machine->wanted;
    if (machine->room.verdict != ROOM_GO || needs_gpus) {
        join_queue(machine);
        if (machine->obstacle)
            machine_claim_victims(machine);
        return FALSE;
    }

    /* Pinning the memory for GPUs can take minutes, and is not to keep others waiting. */
    g_autofree char *now = clock_format(clock_now_s());
    if (is_first_start_after_boot(machine) && !json_at(machine->next, "gpus"))
        json_put_text(machine->status, "turnSince", now);
    hold(machine, demand_of(machine, machine->next));
    room_leave_queue(machine->status);
    return TRUE;
}

void machine_end_turn(MachinePass *machine)
{
    gint64 since_s = clock_parse(json_text_at(machine->status, "turnSince"));
    gint64 taken_s = clock_now_s() - since_s;
    if (taken_s < 0 || taken_s >= LONGEST_TURN_S || !holds_room(machine) ||
        machine->memory->start_backoff.cause || condition_holds(machine->status, "Ready"))
        json_put(machine->status, "turnSince", NULL);
    else
        task_wake_in(machine->pass->task, LONGEST_TURN_S - taken_s);
}
