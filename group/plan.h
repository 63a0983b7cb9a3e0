#pragma once

/* The planner of an instance group. It reads no clock and no store, and keeps nothing: what it has
 * to remember goes out in the records, and comes back in with the next call. */

#include "group/window.h"

typedef enum {
    ROLLOUT_IN_PLACE,
    ROLLOUT_RECREATE,
    ROLLOUT_MANUAL,
} RolloutMode;

/* The group's spec, with its defaults. */
typedef struct {
    int replicas;
    RolloutMode mode;
    int max_unavailable, max_expansion; /* 1 and 0 unless the mode is ROLLOUT_RECREATE. */
    gboolean is_paused;                 /* The roll alone. */
    gint64 min_ready_s, ready_timeout_s;
    gboolean needs_approval;
    gint64 drain_timeout_s; /* 0 without the hook. */
    gboolean halts_undrained;
    gboolean repairs;
    gint64 unready_s, repair_interval_s;
} GroupPolicy;

typedef enum {
    HEALTH_READY,
    HEALTH_UNREADY,  /* It has all that it needs, and still is not ready. */
    HEALTH_CHANGING, /* It is starting or stopping, which proves nothing yet. */
    HEALTH_BLOCKED,  /* It waits for room, an image or the like. */
    HEALTH_STOPPED,  /* By its owner's wish. */
} Health;

/* How an instance differs from the class and the template. An order that it has yet to carry out
 * counts as carried out. */
typedef enum {
    DRIFT_NONE,
    DRIFT_POLICY, /* In labels and policies. */
    DRIFT_STOPS,  /* The same, and the new run policy would stop it. */
    DRIFT_MACHINE,
} Drift;

typedef enum {
    REMOVAL_FIRST,
    REMOVAL_USUAL,
    REMOVAL_NEVER,
} Removal;

/* Times are 0 for none. */
typedef struct {
    gint64 verifying_since_s; /* A roll has made or updated it, and it has yet to get ready. */
    gint64 unready_since_s;   /* Without a break. */
    gint64 drain_since_s; /* From the request until it is back in service, or that is called off. */
    gboolean is_new;      /* It is on trial, and the roll has made it. */
    gboolean was_restarted; /* For repair, and has not been ready since. */
    gboolean approval_has_step;
} MemberState;

typedef struct {
    gpointer data; /* The caller's own. */
    gint64 index, created_s;
    Health health;
    gint64 ready_since_s;
    Drift drift;
    Removal removal;
    gboolean has_run;      /* If not, it is no node, and its disks hold nothing. */
    gboolean is_kept_off;  /* It is stopped, and its run policy never starts it. */
    gboolean is_updating;  /* It has yet to come through its last update or restart. */
    gboolean is_paused;    /* The group changes nothing in it. */
    gboolean is_migrating; /* The same, and it is about to leave. */
    gboolean is_deleting;
    gboolean is_approved, is_drained;
    MemberState state;
} Member;

typedef enum {
    STEP_NONE,
    STEP_REFRESH, /* Take a light change. */
    STEP_STOP,    /* Take one that stops it. */
    STEP_UPDATE,  /* Take a heavy change in place. */
    STEP_RESTART,
    STEP_REPLACE, /* Delete it, for a roll or a repair. */
    STEP_REMOVE,  /* Delete it, to scale down. */
} GroupStep;

typedef enum {
    WAIT_NONE, /* The step is to be taken now. */
    WAIT_TURN,
    WAIT_BUDGET, /* Too few others are available. */
    WAIT_WINDOW,
    WAIT_APPROVAL,
    WAIT_DRAIN,
    WAIT_DRAIN_TIMED_OUT,
    WAIT_BLOCKER,
    WAIT_HELD, /* It is paused or migrating. */
    WAIT_PROTECTED,
    WAIT_ROLLOUT_PAUSED,
    WAIT_ROLLOUT_HALTED,
    WAIT_ROLLOUT_MANUAL,
    WAIT_REPAIR_INTERVAL,
    WAIT_REPAIR_HELD_OFF,
    WAIT_REPAIR_FAILED, /* The restart has not helped, and the mode allows no more. */
} Wait;

typedef struct {
    GroupStep step;
    Wait wait;
    gint64 until_s; /* When the wait ends, or 0. */
    GError *blocker;
    gboolean is_repair;
    gboolean has_failed_verification;
    gboolean spends_approval; /* Its step is taken, or called off. */
    MemberState state;
} Decision;

typedef struct {
    int expansion; /* The instances beyond `replicas` that are the roll's, and no surplus. */
    gboolean is_rolling;
    gint64 last_repair_s;
} RolloutState;

enum {
    SPARE_UNKNOWN = -1,
};

typedef struct {
    GroupPolicy policy;
    RolloutState state;
    const Member *members;
    guint count;
    gint64 now_s;
    WindowState window;
    gboolean is_cordoned;     /* Or for another reason, no instance can be made. */
    gboolean health_is_stale; /* The members' health is out of date, so none of them is touched. */

    /* Two questions that cost too much to answer for all in advance. They change nothing. */
    /* How many more instances the host has room for, up to `max`; or SPARE_UNKNOWN. */
    int (*count_spare)(int max, gpointer data);
    /* Whether there would be a node again after STEP_UPDATE or STEP_REPLACE. */
    gboolean (*can_follow)(const Member *member, GroupStep step, gpointer data, GError **error);
    gpointer data;
} GroupView;

typedef struct {
    GArray *decisions; /* One for each member, in their order. */
    int creations;
    MemberState new_state; /* For each that is made. */
    int not_created;       /* Missing ones that cannot be made now. */
    int unremovable;       /* Surplus for which all that are left are protected. */
    gboolean is_halted;    /* An instance has failed its trial. */
    gboolean lacks_spare;  /* The roll can go on only by expanding, and there is no room. */
    RolloutState state;
    gint64 requeue_s; /* When time alone may change the plan, or 0. */
} GroupPlan;

GroupPlan group_plan(const GroupView *view);

void group_plan_clear(GroupPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupPlan, group_plan_clear)
