#pragma once

#include "agent/runtime/agent_state.h"
#include "group/goal.h"
#include "group/report.h"

/* What the planner needs to know of a group, gathered from the store and the host. */
typedef struct {
    const Agent *agent;
    GroupGoal goal;
    char *class_blocker;     /* Why no instance can be made of it, or NULL. */
    GArray *members;         /* By index. */
    gboolean awaits_refresh; /* What is known of some machine is about to be renewed. */
    GError *shortage;        /* Set when the planner asks for more room than there is. */
    GroupView view;
} GroupState;

/* `group` and `class` may be edited copies, and `class` NULL. */
GroupState *group_state_new(const Agent *agent, const json_t *group, const json_t *class);
void group_state_free(GroupState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GroupState, group_state_free)

/* As group_plan, but it deletes no instance whose QEMU has the only copy of a file. */
GroupPlan group_state_plan(GroupState *state);

/* A copy of the member's instance, with the template's spec. */
json_t *group_state_updated_instance(const GroupState *state, const Member *member);
