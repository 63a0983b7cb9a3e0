/* Tracks the host resources that each VM holds, and the queue of VMs that wait for resources.
 * It stores nothing itself, and follows these fields of each VM's status:
 *   allocated    the resources that the VM holds; valid only in the host boot that it names
 *   waiting      the resources that the VM needs, and its ticket
 *   priority     orders the queue; the ticket breaks ties
 *   preempting   other VMs are stopping for this one; VMs behind it cannot take what they free
 *   turnSince    the VM has one of the few slots for starting after a host boot
 * A VM that fits may overtake one that does not. While an instance's VM is being recreated, the
 * instance's own `allocated` reserves the resources. */
#pragma once

#include "agent/host/resources.h"
#include "agent/runtime/agent_state.h"

/* Objects that follow this link target are enqueued when allocations or capacity change. */
#define ALLOCATOR_TARGET "allocator"

ResourceAllocator *allocator_new(Agent *agent);
void allocator_free(ResourceAllocator *allocator);

/* Call for each write to the store. */
void allocator_notice_change(ResourceAllocator *allocator, const json_t *before,
                             const json_t *after);

/* Call at startup. Until its domain has been refreshed, a VM with no allocation from this host boot
 * delays the VMs of lower priority, or all VMs if it was running. */
void allocator_await_refresh(ResourceAllocator *allocator, const json_t *vm);
void allocator_mark_refreshed(ResourceAllocator *allocator, const char *key);

typedef enum {
    ALLOCATION_GRANTED,
    ALLOCATION_QUEUED,
    ALLOCATION_INSUFFICIENT,
} AllocationDecision;

typedef struct {
    const char *key;
    gint64 priority;
    ResourceList demand; /* The total, including what the VM already holds. */
    gboolean after_boot;
} AllocationRequest;

typedef struct {
    AllocationDecision decision;
    ResourceList available; /* To this VM, including what it already holds. */
    ResourceList shortfall;
    gboolean may_preempt; /* No pending refresh delays it, and no VM ahead is preempting. */
} AllocationResult;

AllocationResult allocator_check(ResourceAllocator *allocator, const AllocationRequest *request);

/* Removes the queue and preemption fields from a VM's status. */
void allocator_leave_queue(json_t *status);

/* Returns a value for `status.allocated` that is valid in this host boot. */
json_t *allocator_make_claim(const ResourceAllocator *allocator, ResourceList resources);

ResourceList allocator_capacity(ResourceAllocator *allocator);
ResourceList allocator_allocatable(ResourceAllocator *allocator);
ResourceList allocator_allocated(const ResourceAllocator *allocator);
ResourceList allocator_held_by(const ResourceAllocator *allocator, const char *key);
unsigned allocator_count_waiting(const ResourceAllocator *allocator);
gboolean allocator_has_lower_priority_holder(const ResourceAllocator *allocator, gint64 priority);
