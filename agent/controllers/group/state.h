/* Gathers the planner's input for one group from the store and the host. */
#pragma once

#include "agent/runtime/runtime.h"
#include "group/goal.h"
#include "group/report.h"

typedef struct {
    const HostState *host;
    GroupGoal goal;
    char *class_blocker;     /* Why the class is unusable, or NULL. */
    GArray *members;         /* Sorted by index. */
    gboolean awaits_refresh; /* The status of some member's VM is about to be refreshed. */
    GError *shortage;        /* Set when the planner asks for more capacity than is free. */
    GroupView view;
} GroupState;

/* `group` and `class` may be edited copies, and `class` may be NULL. */
GroupState *group_state_new(const HostState *host, const InstanceGroup *group,
                            const InstanceClass *class);
void group_state_free(GroupState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GroupState, group_state_free)

/* Like group_plan, but never deletes an instance whose QEMU holds the only copy of a file. */
GroupPlan group_state_plan(GroupState *state);

/* Returns a copy of the member's instance with the template's spec applied. */
Instance *group_state_updated_instance(const GroupState *state, const Member *member);
