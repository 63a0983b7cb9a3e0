/* Tracks the host resources that each VM holds, and the queue of VMs that wait for resources.
 * It stores nothing itself, and follows each VM's status. Priority orders the queue, and the ticket
 * breaks ties. VMs behind one that is preempting cannot take what its victims free.
 * A VM that fits may overtake one that does not. While an instance's VM is being recreated, the
 * instance's own `allocated` reserves the resources. */
#pragma once

#include "agent/host/host_state.h"
#include "agent/host/resources.h"

/* Objects that follow this link target are enqueued when allocations or capacity change. */
#define ALLOCATOR_TARGET "allocator"

ResourceAllocator *allocator_new(Runtime *runtime, const char *boot_id);
void allocator_free(ResourceAllocator *allocator);

/* Call for each write to the store. */
void allocator_notice_change(ResourceAllocator *allocator, const Object *before,
                             const Object *after);

/* Call at startup. Until its domain has been refreshed, a VM with no allocation from this host boot
 * delays the VMs of lower priority, or all VMs if it was running. */
void allocator_await_refresh(ResourceAllocator *allocator, const Vm *vm);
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
void allocator_leave_queue(VmStatus *status);

/* Replaces `claim`, a status's `allocated`, with one that is valid in this host boot. */
void allocator_write_claim(const ResourceAllocator *allocator, Allocation *claim,
                           ResourceList resources);

ResourceList allocator_capacity(ResourceAllocator *allocator);
ResourceList allocator_allocatable(ResourceAllocator *allocator);
ResourceList allocator_allocated(const ResourceAllocator *allocator);
ResourceList allocator_held_by(const ResourceAllocator *allocator, const char *key);
unsigned allocator_count_waiting(const ResourceAllocator *allocator);
gboolean allocator_has_lower_priority_holder(const ResourceAllocator *allocator, gint64 priority);
