#pragma once

#include "agent/migration/protocol/fsm.h"

/* Two hosts, one machine and one migration, small enough to visit every state. The steps come from
 * agent/migration/protocol/fsm.c; what an agent does in each is written down here. */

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
    guint16 step : 4;
    guint16 has_objects : 1;
    guint16 disks : 2; /* Shared ones are current on both sides throughout. */
    guint16 qemu : 2;
    guint16 has_stale_memory : 1;
    guint16 is_off : 1; /* For good. */
    guint16 has_fenced : 1;

    /* What a restart forgets. */
    guint16 may_commit : 1;
    guint16 knows_copied : 1;
    guint16 unused : 2;
} Side;

typedef union {
    struct {
        Side sides[2];
        guint16 requests, answers; /* Under way, a bit for each MigrationEvent. */
    };
    guint64 key;
} World;

/* One deliberate mistake in the state machine. */
typedef struct {
    enum {
        WRONG_NOTHING,
        WRONG_NEXT,
        WRONG_ANSWER,
        WRONG_HOLDS,
        WRONG_DROPS,
    } what;
    MigrationState step;
    MigrationEvent event; /* With WRONG_ANSWER, the answer. */
    MigrationState to;
} Mistake;

typedef struct {
    gboolean live, shared;
    Mistake mistake;
    gboolean fed[MIGRATION_STATE_COUNT][ON_COUNT];
} Rules;

/* `happen` returns FALSE where it cannot. It gets a Role or a MigrationEvent. */
typedef struct {
    const char *name;
    gboolean (*happen)(World *world, Rules *rules, int argument);
    int argument;
} Move;

/* The first so many are bound to happen in the end if they stay possible. The rest are faults. */
enum {
    WORLD_FAIR_MOVES = 20,
};
extern const Move world_moves[]; /* The last has no name. */

typedef enum {
    FLAW_NONE,
    FLAW_TWO_GUESTS,
    FLAW_DISKS_LOST,
    FLAW_STALE_DISKS,
    FLAW_STALE_MEMORY,
    FLAW_NEVER_ENDS,
} Flaw;

World world_begin(Rules *rules);

/* FALSE if it cannot happen or changes nothing; `world` is then of no more use. */
gboolean world_move(World *world, Rules *rules, const Move *move);

/* After each move: finds what is wrong, and lets a running guest outdate the other copy. */
Flaw world_run(World *world, const Rules *rules);

/* All is settled, `owner` has the machine, and the other side is off or has nothing. */
gboolean world_ends_with(const World *world, const Rules *rules, Role owner);
