/* Simulates a host with one instance group. The simulated agent calls the real planner only after a
 * change and at `requeue_s`. Each plan is checked against the rules in docs/groups.md. */
#pragma once

#include "group/plan.h"

enum {
    MAX_INSTANCES = 24,
    STEP_COUNT = STEP_REMOVE + 1,
    WAIT_COUNT = WAIT_REPAIR_FAILED + 1,
};

typedef struct {
    int spec; /* If negative, the class is bad: its guests never become ready. */
    int labels;
    gboolean stops; /* The run policy is AlwaysOff. */
} Revision;

typedef enum {
    FAULT_NONE,
    FAULT_TRANSIENT,
    FAULT_UNTIL_RESTART,
    FAULT_PERMANENT,
} Fault;

typedef struct {
    Member member;               /* The actual state. `drift` is computed for each view. */
    MemberHealth cached_health;  /* What the agent sees while health is stale. */
    gint64 cached_ready_since_s; /* Likewise. */
    Revision revision;
    Fault fault;
    gboolean is_stopped_manually, has_blocker;
    gint64 boots_s, heals_s, leaves_s, drains_s; /* When each event is due, or 0. */

    /* The instance's history. The invariants use this instead of the planner's state. */
    gint64 unready_since_s, drain_requested_s;
    gint64 rolled_out_s;      /* When a rollout created or updated it; 0 once ready or stopped. */
    gboolean is_unverified;   /* Not available since a rollout created or updated it. */
    gboolean is_from_rollout; /* Unverified, and created by a rollout. */
    gboolean was_restarted;   /* Restarted for repair, and not ready since. */
    gboolean is_drained_and_down; /* The step that it was drained for has not finished. */
    int disruptions;
} SimInstance;

typedef enum {
    DRAINER_PROMPT,
    DRAINER_LATE,
    DRAINER_ABSENT,
} Drainer;

/* Counts how often each outcome has occurred, across simulations. */
typedef struct {
    guint plans, steps[STEP_COUNT], waits[WAIT_COUNT];
    guint repairs_by_replacing, halts, lacks_capacity, not_created, unremovable;
} Coverage;

typedef struct {
    guint32 seed;
    GRand *random;
    Coverage *coverage;
    gboolean is_traced;

    gint64 now_s;
    GroupPolicy policy;
    Revision class, previous_class;
    int revisions;
    gint64 window_period_s, window_open_s; /* Without a period, the window is always open. */
    Drainer drainer;
    gboolean approves_all; /* Every step that waits for approval gets it. */
    int capacity;
    gboolean is_cordoned, capacity_is_unknown, has_blocker;
    SimInstance instances[MAX_INSTANCES];
    int count;
    gint64 next_index, last_repair_s;
    gboolean is_replacing;

    RolloutState state;
    gint64 down_until_s, stale_until_s; /* The agent is down, and then its view is stale. */
    gboolean loses_commit;
    gint64 requeue_s;
    gboolean is_halted; /* According to the last plan. */
    guint actions;      /* Steps, creations and annotations so far. */
} Simulation;

#define END(sim) ((sim)->instances + (sim)->count)

#define REQUIRE(sim, condition) ((condition) ? (void)0 : sim_fail(sim, G_STRLOC ": " #condition))

/* simulation.c: the host and its guests. */
/* Returns a number from `min` to `max`, inclusive. */
int sim_random(Simulation *sim, int min, int max);
gboolean sim_one_in(Simulation *sim, int odds);
Drift sim_drift(const Simulation *sim, const SimInstance *inst);
WindowState sim_window(const Simulation *sim);
int sim_spare(const Simulation *sim);
void sim_boot(Simulation *sim, SimInstance *inst);
void sim_delete(Simulation *sim, SimInstance *inst);
/* Runs the host and the agent until the agent takes no further action. */
void sim_settle(Simulation *sim);
/* Advances the clock. Returns whether any event is still scheduled. */
gboolean sim_wait(Simulation *sim, gint64 duration_s);

/* simulation_agent.c: runs the planner and applies its plans. */
void sim_run_agent(Simulation *sim);
void sim_restart_agent(Simulation *sim);
gboolean sim_health_is_stale(const Simulation *sim);
gboolean sim_state_is_empty(const Simulation *sim);
/* Fails if the planner would act now, although it has not requested a requeue for this time. */
void sim_check_idle(Simulation *sim);

/* simulation_events.c: edits and failures. */
void sim_randomize_spec(Simulation *sim);
void sim_edit_class(Simulation *sim, gboolean is_good);
void sim_revert_class(Simulation *sim);
void sim_inject_event(Simulation *sim);
/* Removes everything that could permanently keep the group from becoming ready. */
void sim_clear_faults(Simulation *sim);

/* simulation_invariants.c */
void sim_check_plan(const Simulation *sim, const GroupPlan *plan);
/* Adds a plan to the history, after its creations and before its steps. */
void sim_update_history(Simulation *sim, const GroupPlan *plan);

/* simulation_trace.c */
G_NORETURN void sim_fail(const Simulation *sim, const char *what);
void sim_trace(const Simulation *sim, const GroupPlan *plan);

static inline const Decision *decision_at(const GroupPlan *plan, gssize i)
{
    return &g_array_index(plan->decisions, Decision, i);
}

static inline GroupStep step_taken(const Decision *decision)
{
    return decision->wait == WAIT_NONE ? decision->step : STEP_NONE;
}
