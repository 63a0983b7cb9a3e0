#pragma once

/* What the files of the planner share. */

#include "group/plan.h"

/* A member that is not being deleted, while the plan is made. */
typedef struct {
    const Member *member;
    Decision *decision;
    gboolean is_available; /* A roll may count on it. */
    gboolean is_chosen;    /* Its step is taken now, or waits only for the drain. */
} Candidate;

typedef struct {
    const GroupView *view;
    const GroupPolicy *policy;
    GroupPlan *plan;
    GPtrArray *candidates;
    int staying;          /* The seats, less those that this plan deletes. */
    gboolean has_surplus; /* Some still wait for their removal. */
    int wanted_expansion;
    gboolean is_in_flight; /* An earlier step of the roll has yet to show its result. */
} Planning;

/* plan.c */
/* The seats by rank, the lowest first, and among equals the newest. A negative rank is left out. */
GPtrArray *planning_rank(const Planning *planning, int (*rank)(const Candidate *candidate));
/* Whether the time has come. If not, the plan is made again then. */
gboolean planning_has_reached(Planning *planning, gint64 time_s);

/* plan_gate.c. A step passes these in this order. Each that refuses sets the verdict's wait. */
gboolean gate_propose(Candidate *candidate, GroupStep step);
gboolean gate_check_rules(Planning *planning, Candidate *candidate);
gboolean gate_check_blockers(Planning *planning, Candidate *candidate);
gboolean gate_check_drain(Planning *planning, Candidate *candidate);
void gate_take(Planning *planning, Candidate *candidate);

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
