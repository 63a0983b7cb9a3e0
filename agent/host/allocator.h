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
#define ALLOCATOR_TARGET "room"

ResourceAllocator *allocator_new(Agent *agent);
void allocator_free(ResourceAllocator *room);

/* To be called for each write to the store. */
void allocator_notice_change(ResourceAllocator *room, const json_t *before, const json_t *after);

/* When the agent starts, the machines that hold no room of this boot are looked at first: all that
 * were running, and those of higher priority. */
void allocator_await_refresh(ResourceAllocator *room, const json_t *vm);
void allocator_mark_refreshed(ResourceAllocator *room, const char *key);

typedef enum {
    ALLOCATION_GRANTED,
    ALLOCATION_QUEUED,
    ALLOCATION_INSUFFICIENT,
} AllocationVerdict;

typedef struct {
    const char *key;
    gint64 priority;
    ResourceList demand; /* In all, with what it holds already. */
    gboolean after_boot;
} AllocationRequest;

typedef struct {
    AllocationVerdict decision;
    ResourceList available; /* To this machine, with what it holds already. */
    ResourceList shortfall;
    gboolean may_preempt; /* Its turn has come, and nobody ahead of it preempts. */
} AllocationResult;

AllocationResult allocator_check(ResourceAllocator *room, const AllocationRequest *request);

/* Takes a machine's wishes out of its status. */
void allocator_leave_queue(json_t *status);

/* An `allocated` for this boot. */
json_t *allocator_make_claim(const ResourceAllocator *room, ResourceList resources);

ResourceList allocator_capacity(ResourceAllocator *room);
ResourceList allocator_allocatable(ResourceAllocator *room);
ResourceList allocator_allocated(const ResourceAllocator *room);
ResourceList allocator_held_by(const ResourceAllocator *room, const char *key);
unsigned allocator_count_waiting(const ResourceAllocator *room);
gboolean allocator_has_lower_priority_holder(const ResourceAllocator *room, gint64 priority);
