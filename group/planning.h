/* The planner's internal interface, shared by plan.c and plan_*.c. */
#pragma once

#include "group/plan.h"

/* A member that is not being deleted, and the decision in progress for it. */
typedef struct {
    const Member *member;
    Decision *decision;
    gboolean is_available; /* Counts as available in the rollout's budget. */
    gboolean is_chosen;    /* Its step is taken now, or waits only for the drain. */
} Candidate;

typedef struct {
    const GroupView *view;
    const GroupPolicy *policy;
    GroupPlan *plan;
    GPtrArray *candidates;
    int remaining;        /* The number of candidates that this plan does not delete. */
    gboolean has_surplus; /* Some surplus instances are still waiting to be removed. */
    int wanted_expansion;
    gboolean is_in_flight; /* An earlier step has not shown its result yet. */
} Planning;

/* plan.c */
/* Returns the candidates whose rank is not negative, by ascending rank and then newest first. */
GPtrArray *planning_rank(const Planning *planning, int (*rank)(const Candidate *candidate));
/* Returns whether `time_s` has been reached. If not, requests a requeue for that time. */
gboolean planning_has_reached(Planning *planning, gint64 time_s);

/* plan_gate.c. A step passes these gates in order. A gate that fails sets the decision's wait. */
gboolean gate_propose(Candidate *candidate, GroupStep step);
gboolean gate_check_rules(Planning *planning, Candidate *candidate);
gboolean gate_check_blockers(Planning *planning, Candidate *candidate);
gboolean gate_check_drain(Planning *planning, Candidate *candidate);
void gate_take_step(Planning *planning, Candidate *candidate);

/* Sets the wait, and returns FALSE. */
gboolean gate_wait(Candidate *candidate, Wait wait);
gboolean gate_is_harmless(const Candidate *candidate);
gboolean candidate_is_draining(const Candidate *candidate);

/* plan_scale.c */
void plan_removals(Planning *planning);
void plan_creations(Planning *planning);

/* plan_rollout.c */
void plan_rollout(Planning *planning);

/* plan_repair.c */
void plan_repairs(Planning *planning);
