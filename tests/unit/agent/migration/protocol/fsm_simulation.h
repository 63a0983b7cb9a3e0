/* A simulation of two hosts, one VM and one migration, small enough to explore every state. The
 * transitions come from agent/migration/protocol/fsm.c; this module models what an agent does in
 * each state. */
#pragma once

#include "agent/migration/protocol/fsm.h"

typedef enum {
    SOURCE,
    TARGET,
} Role;

enum {
    QEMU_ABSENT,
    QEMU_PAUSED,
    QEMU_RUNNING,
};

enum {
    COPY_NONE,
    COPY_PARTIAL,
    COPY_STALE, /* The guest has run elsewhere since. */
    COPY_CURRENT,
};

typedef struct {
    guint16 state : 4;
    guint16 has_objects : 1;
    guint16 disks : 2; /* Shared disks are always current on both sides. */
    guint16 qemu : 2;
    guint16 has_stale_memory : 1;
    guint16 is_off : 1; /* Permanently. */
    guint16 has_fenced : 1;

    /* In-memory state, which a restart of the agent loses. */
    guint16 may_commit : 1;
    guint16 knows_copied : 1;
    guint16 unused : 2;
} Side;

typedef union {
    struct {
        Side sides[2];
        guint16 requests, responses; /* Messages in flight, one bit for each MigrationEvent. */
    };
    guint64 key;
} Simulation;

/* One deliberate mistake in the state machine. */
typedef struct {
    enum {
        WRONG_NOTHING,
        WRONG_NEXT,
        WRONG_RESPONSE,
        WRONG_LOCKS,
        WRONG_DELETES,
    } kind;
    MigrationState state;
    MigrationEvent event; /* With WRONG_RESPONSE, the response. */
    MigrationState to;
} Mistake;

typedef struct {
    gboolean live, shared;
    Mistake mistake;
    gboolean seen_events[MIGRATION_STATE_COUNT][ON_COUNT];
} Scenario;

/* `apply` returns FALSE if the action is not possible. `argument` is a Role or a MigrationEvent. */
typedef struct {
    const char *name;
    gboolean (*apply)(Simulation *sim, Scenario *scenario, int argument);
    int argument;
} Action;

/* The number of fair actions, which come first in sim_actions. A fair action eventually happens if
 * it stays possible. The other actions are faults. */
enum {
    SIM_FAIR_ACTIONS = 20,
};
extern const Action sim_actions[]; /* Ends with an entry whose name is NULL. */

typedef enum {
    FLAW_NONE,
    FLAW_TWO_GUESTS,
    FLAW_DISKS_LOST,
    FLAW_STALE_DISKS,
    FLAW_STALE_MEMORY,
    FLAW_NEVER_ENDS,
} Flaw;

Simulation sim_begin(Scenario *scenario);

/* Returns FALSE if the action is not possible or changes nothing; `sim` is then invalid. */
gboolean sim_apply(Simulation *sim, Scenario *scenario, const Action *action);

/* Checks the invariants after an action. A running guest also makes the other side's copy stale. */
Flaw sim_run_guests(Simulation *sim, const Scenario *scenario);

/* Checks that the migration is settled, `owner` has the VM, and the other side is off or empty. */
gboolean sim_ends_with(const Simulation *sim, const Scenario *scenario, Role owner);
