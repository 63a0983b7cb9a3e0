#pragma once

#include "agent/host/resources.h"
#include "agent/runtime/agent_state.h"

/* Who has how much of the host, and who waits for some. It stores nothing, and follows these
 * fields of the machines' statuses:
 *   allocated    what the machine holds. It counts only in the boot that it names.
 *   waiting      what it wants to hold, and its ticket
 *   priority     the queue's order, before the ticket
 *   preempting   others are stopping for it, and what they free is not for those behind it
 *   turnSince    it has one of the few turns to start after a host boot
 * A machine that fits may pass one that does not. While an instance is made anew, its own
 * `allocated` keeps the room for its machine. */

/* What follows this target is woken when the figures change. */
#define ROOM_TARGET "room"

Room *room_new(Agent *agent);
void room_free(Room *room);

/* To be called for each write to the store. */
void room_notice_change(Room *room, const json_t *before, const json_t *after);

/* When the agent starts, the machines that hold no room of this boot are looked at first: all that
 * were running, and those of higher priority. */
void room_await_first_look(Room *room, const json_t *vm);
void room_notice_seen(Room *room, const char *key);

typedef enum {
    ROOM_GO,
    ROOM_WAIT_FOR_TURN,
    ROOM_FULL,
} RoomVerdict;

typedef struct {
    const char *key;
    gint64 priority;
    Amounts demand; /* In all, with what it holds already. */
    gboolean after_boot;
} RoomRequest;

typedef struct {
    RoomVerdict verdict;
    Amounts available; /* To this machine, with what it holds already. */
    Amounts lack;
    gboolean may_preempt; /* Its turn has come, and nobody ahead of it preempts. */
} RoomAnswer;

RoomAnswer room_ask(Room *room, const RoomRequest *request);

/* Takes a machine's wishes out of its status. */
void room_leave_queue(json_t *status);

/* An `allocated` for this boot. */
json_t *room_record(const Room *room, Amounts amounts);

Amounts room_capacity(Room *room);
Amounts room_allocatable(Room *room);
Amounts room_allocated(const Room *room);
Amounts room_held_by(const Room *room, const char *key);
unsigned room_count_waiting(const Room *room);
gboolean room_is_held_below(const Room *room, gint64 priority);
