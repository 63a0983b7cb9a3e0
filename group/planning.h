#pragma once

/* What the files of the planner share. */

#include "group/plan.h"

/* A member that is not being deleted, while the plan is made. */
typedef struct {
    const Member *member;
    Verdict *verdict;
    gboolean is_available; /* A roll may count on it. */
    gboolean is_chosen;    /* Its step is taken now, or waits only for the drain. */
} Seat;

typedef struct {
    const GroupView *view;
    const GroupPolicy *policy;
    GroupPlan *plan;
    GPtrArray *seats;
    int staying;          /* The seats, less those that this plan deletes. */
    gboolean has_surplus; /* Some still wait for their removal. */
    int wanted_expansion;
    gboolean is_in_flight; /* An earlier step of the roll has yet to show its result. */
} Planning;

/* plan.c */
/* The seats by rank, the lowest first, and among equals the newest. A negative rank is left out. */
GPtrArray *planning_rank(const Planning *planning, int (*rank)(const Seat *seat));
/* Whether the time has come. If not, the plan is made again then. */
gboolean planning_has_reached(Planning *planning, gint64 time_s);

/* plan_gate.c. A step passes these in this order. Each that refuses sets the verdict's wait. */
gboolean gate_propose(Seat *seat, GroupStep step);
gboolean gate_pass_rules(Planning *planning, Seat *seat);
gboolean gate_pass_obstacles(Planning *planning, Seat *seat);
gboolean gate_pass_drain(Planning *planning, Seat *seat);
void gate_take(Planning *planning, Seat *seat);

/* Sets the wait, and returns FALSE. */
gboolean gate_hold(Seat *seat, Wait wait);
gboolean gate_is_harmless(const Seat *seat);
gboolean seat_is_draining(const Seat *seat);

/* plan_scale.c */
void plan_removals(Planning *planning);
void plan_creations(Planning *planning);

/* plan_rollout.c */
void plan_roll(Planning *planning);

/* plan_repair.c */
void plan_repairs(Planning *planning);
