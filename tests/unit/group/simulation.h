#pragma once

/* A simulated host with one instance group. Its agent calls the real planner after each change and
 * at `wake_s`, and at no other time. Each plan is judged by docs/groups.md. */

#include "group/plan.h"

enum {
    MAX_INSTANCES = 24,
    STEP_COUNT = STEP_REMOVE + 1,
    WAIT_COUNT = WAIT_REPAIR_FAILED + 1,
};

typedef struct {
    int spec; /* No guest of a negative one gets ready. */
    int labels;
    gboolean stops; /* Its run policy. */
} Revision;

typedef enum {
    FAULT_NONE,
    FAULT_PASSING,
    FAULT_UNTIL_RESTART,
    FAULT_LASTING,
} Fault;

typedef struct {
    Member is;           /* The truth. Its `drift` is worked out for each view. */
    Health health_seen;  /* What a blind agent still believes. */
    gint64 ready_seen_s; /* The same. */
    Revision revision;
    Fault fault;
    gboolean is_stopped_by_hand, has_blocker;
    gint64 boots_s, heals_s, leaves_s, drains_s; /* What is to come, or 0. */

    /* Its history, which the rules trust instead of the planner's records. */
    gint64 unready_since_s, drain_asked_s;
    gint64 rolled_s;        /* When a roll made or updated it, until it is ready or stopped. */
    gboolean is_unproven;   /* It has not been available since a roll made or updated it. */
    gboolean is_of_roll;    /* The same, and a roll made it. */
    gboolean was_restarted; /* For repair, and has not been ready since. */
    gboolean is_drained_and_down; /* The step that it was drained for has yet to end. */
    int disruptions;
} Instance;

typedef enum {
    DRAINER_PROMPT,
    DRAINER_LATE,
    DRAINER_ABSENT,
} Drainer;

/* What has come up, over many worlds. */
typedef struct {
    guint plans, steps[STEP_COUNT], waits[WAIT_COUNT];
    guint repairs_by_replacing, halts, lacks_spare, unmade, unremovable;
} Tally;

typedef struct {
    guint32 seed;
    GRand *random;
    Tally *tally;
    gboolean is_traced;

    gint64 now_s;
    GroupPolicy policy;
    Revision class, former_class;
    int revisions;
    gint64 window_period_s, window_open_s; /* With no period it is always open. */
    Drainer drainer;
    gboolean approves_all; /* Someone approves whatever waits for it. */
    int room;
    gboolean is_cordoned, hides_room, has_blocker;
    Instance instances[MAX_INSTANCES];
    int count;
    gint64 next_index, last_repair_s;
    gboolean is_replacing;

    RolloutState record;
    gint64 returns_s, sees_s; /* The agent is away until the one, and blind until the other. */
    gboolean loses_commit;
    gint64 wake_s;
    gboolean is_halted; /* By the last plan. */
    guint actions;      /* Steps, creations and annotations so far. */
} World;

#define END(world) ((world)->instances + (world)->count)

#define REQUIRE(world, condition)                                                                  \
    ((condition) ? (void)0 : world_fail(world, G_STRLOC ": " #condition))

/* simulation.c: the host and its guests. */
/* From `min` to `max`, both included. */
int world_draw(World *world, int min, int max);
gboolean world_one_in(World *world, int odds);
Drift world_lag(const World *world, const Instance *it);
WindowState world_window(const World *world);
int world_spare(const World *world);
void world_boot(World *world, Instance *it);
void world_delete(World *world, Instance *it);
/* Lets the host and the agent react to a change. */
void world_react(World *world);
/* Lets time pass. Returns whether anything is still to come. */
gboolean world_wait(World *world, gint64 duration_s);

/* simulation_agent.c: asks for plans and carries them out. */
void world_run_agent(World *world);
void world_restart_agent(World *world);
gboolean world_is_blind(const World *world);
gboolean world_has_no_records(const World *world);
/* Fails if the planner, which has not asked to be woken, would now do something. */
void world_check_sleep(World *world);

/* simulation_events.c: edits and failures. */
void world_draw_spec(World *world);
void world_edit_class(World *world, gboolean is_good);
void world_revert_class(World *world);
void world_disturb(World *world);
/* Ends all that could keep the group from getting ready for good. */
void world_calm(World *world);

/* simulation_invariants.c */
void world_judge(const World *world, const GroupPlan *plan);
/* Adds a plan to the history, after its creations and before its steps. */
void world_remember(World *world, const GroupPlan *plan);

/* simulation_trace.c */
G_NORETURN void world_fail(const World *world, const char *what);
void world_trace(const World *world, const GroupPlan *plan);

static inline const Decision *verdict_at(const GroupPlan *plan, gssize i)
{
    return &g_array_index(plan->decisions, Decision, i);
}

static inline GroupStep step_taken(const Decision *decision)
{
    return decision->wait == WAIT_NONE ? decision->step : STEP_NONE;
}
