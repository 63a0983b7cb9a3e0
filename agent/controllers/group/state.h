#pragma once

#include "agent/runtime/agent_state.h"
#include "group/goal.h"
#include "group/report.h"

/* What the planner needs to know of a group, gathered from the store and the host. */
typedef struct {
    const Agent *agent;
    GroupGoal goal;
    char *class_obstacle; /* Why no instance can be made of it, or NULL. */
    GArray *members;      /* By index. */
    gboolean is_unseen;   /* What is known of some machine is about to be renewed. */
    GError *lack;         /* Set when the planner asks for more room than there is. */
    GroupView view;
} GroupSurvey;

/* `group` and `class` may be edited copies, and `class` NULL. */
GroupSurvey *group_survey_new(const Agent *agent, const json_t *group, const json_t *class);
void group_survey_free(GroupSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GroupSurvey, group_survey_free)

/* As group_plan, but it deletes no instance whose QEMU has the only copy of a file. */
GroupPlan group_survey_plan(GroupSurvey *survey);

/* A copy of the member's instance, with the template's spec. */
json_t *group_survey_updated_instance(const GroupSurvey *survey, const Member *member);
