/* The planner of an instance group: decides which instances to create, update, restart or delete.
 * It reads neither the clock nor the store. The caller stores the RolloutState and MemberStates of
 * each plan, and passes them to the next call. */
#pragma once

#include "group/window.h"

/* The group's spec, with its defaults. */
typedef struct {
    int replicas;
    UpdatePolicy mode;
    int max_unavailable, max_expansion; /* 1 and 0 unless the mode is Recreate. */
    gboolean is_paused;                 /* Pauses only the rollout. */
    gint64 min_ready_s, ready_timeout_s;
    gboolean needs_approval;
    gint64 drain_timeout_s; /* 0 if the drain hook is off. */
    gboolean halts_on_drain_timeout;
    gboolean repair_enabled;
    gint64 unready_s, repair_interval_s;
} GroupPolicy;

typedef enum {
    MEMBER_READY,
    MEMBER_UNREADY,  /* Not ready, although nothing blocks it. */
    MEMBER_CHANGING, /* Starting or stopping, so its health is not known yet. */
    MEMBER_BLOCKED,  /* Waiting for capacity, an image or the like. */
    MEMBER_STOPPED,  /* Stopped on purpose. */
} MemberHealth;

/* How an instance differs from the class and template. A requested update counts as applied. */
typedef enum {
    DRIFT_NONE,
    DRIFT_POLICY,  /* Only labels and policies differ. */
    DRIFT_STOPS,   /* Like DRIFT_POLICY, and the new run policy would stop the VM. */
    DRIFT_MACHINE, /* The VM itself differs: the instance is "outdated". */
} Drift;

typedef enum {
    REMOVAL_FIRST,
    REMOVAL_DEFAULT,
    REMOVAL_NEVER,
} Removal;

typedef struct {
    const Instance *instance; /* The planner does not read it. */
    gint64 index, created_s;
    MemberHealth health;
    gint64 ready_since_s;
    Drift drift;
    Removal removal;
    gboolean has_run;      /* If FALSE, the VM has never run, so its disks hold no data. */
    gboolean is_kept_off;  /* Stopped, with a run policy that never starts it. */
    gboolean is_updating;  /* Its last update or restart has not finished. */
    gboolean is_paused;    /* The group must not change it. */
    gboolean is_migrating; /* Like `is_paused`, and it is about to leave the group. */
    gboolean is_deleting;
    gboolean is_approved, is_drained;
    MemberState *state; /* From the previous plan. Never NULL. */
} Member;

typedef enum {
    STEP_NONE,
    STEP_UPDATE_POLICY, /* Apply a policy-only change. */
    STEP_STOP,          /* Apply a policy-only change that stops the VM. */
    STEP_UPDATE,        /* Apply a change to the VM in place. */
    STEP_RESTART,
    STEP_REPLACE, /* Delete the instance, for a rollout or a repair. */
    STEP_REMOVE,  /* Delete the instance, to scale down. */
} GroupStep;

typedef enum {
    WAIT_NONE, /* The step is to be taken now. */
    WAIT_QUEUED,
    WAIT_BUDGET, /* Too few other instances are available. */
    WAIT_WINDOW,
    WAIT_APPROVAL,
    WAIT_DRAIN,
    WAIT_DRAIN_TIMED_OUT,
    WAIT_BLOCKER,
    WAIT_INSTANCE_PAUSED, /* See Member.is_paused and is_migrating. */
    WAIT_PROTECTED,
    WAIT_ROLLOUT_PAUSED,
    WAIT_ROLLOUT_HALTED,
    WAIT_ROLLOUT_MANUAL,
    WAIT_REPAIR_INTERVAL,
    WAIT_REPAIR_HELD_OFF,
    WAIT_REPAIR_FAILED, /* A restart has not helped, and the mode forbids replacement. */
} Wait;

typedef struct {
    GroupStep step;
    Wait wait;
    gint64 until_s; /* When the wait ends, or 0. */
    GError *blocker;
    gboolean is_repair;
    gboolean has_failed_verification;
    gboolean consumes_approval; /* The approved step is taken or canceled. */
    MemberState *state;         /* Owned by the plan. */
} Decision;

enum {
    CAPACITY_UNKNOWN = -1,
};

/* The planner's input. */
typedef struct {
    GroupPolicy policy;
    const RolloutState *state;
    const Member *members;
    guint count;
    gint64 now_s;
    WindowState window;
    gboolean is_cordoned;     /* No instance can be created, due to a cordon or any other cause. */
    gboolean health_is_stale; /* The members' health is out of date, so none is changed. */

    /* Callbacks without side effects, for checks too costly to run on every member in advance. */
    /* Returns how many more instances fit on the host, up to `max`, or CAPACITY_UNKNOWN. */
    int (*count_capacity)(int max, gpointer data);
    /* Checks that STEP_UPDATE or STEP_REPLACE would result in a working instance. */
    gboolean (*check_step)(const Member *member, GroupStep step, gpointer data, GError **error);
    gpointer data;
} GroupView;

typedef struct {
    GArray *decisions; /* One for each member, in the same order. */
    int creations;
    MemberState *new_state;  /* The initial state of each created instance. */
    int not_created;         /* Missing instances that cannot be created now. */
    int unremovable;         /* Surplus that stays, as every candidate is protected or paused. */
    gboolean is_halted;      /* An instance has failed verification. */
    gboolean lacks_capacity; /* The rollout must expand to continue, and nothing more fits. */
    RolloutState *state;
    gint64 requeue_s; /* When the passing of time may next change the plan, or 0. */
} GroupPlan;

GroupPlan group_plan(const GroupView *view);

void group_plan_clear(GroupPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupPlan, group_plan_clear)
