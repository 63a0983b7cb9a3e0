/* Plans a group, applies the plan and reports it in the group's status. The agent and a cluster's
 * leader each supply the operations that read and write their objects. */
#pragma once

#include "group/goal.h"
#include "group/report.h"

/* Each operation gets the executor's `data`. */
typedef struct {
    /* Optional; replaces group_plan. May set `shortage` to what one more instance lacks. */
    GroupPlan (*plan)(gpointer data, const char **shortage);
    /* Returns the stored instance, borrowed. May modify `instance`. Any error but ERROR_CONFLICT is
     * reported as a refusal. */
    const Instance *(*create_member)(gpointer data, Instance *instance, GError **error);
    /* After ERROR_CONFLICT the step is reported as queued, and after any other error as blocked. */
    gboolean (*update_member)(gpointer data, const Instance *before, Instance *after,
                              GError **error);
    gboolean (*delete_member)(gpointer data, const Instance *instance, GError **error);
    /* Stores the status of `edited` now. NULL if it shares a transaction with the other writes. */
    gboolean (*store_status)(gpointer data, GError **error);
    gboolean (*is_index_free)(gpointer data, gint64 index);
    /* Optional. Returns a free index to use before any other, or -1. */
    gint64 (*find_orphaned_index)(gpointer data);
    void (*record_event)(gpointer data, gboolean warning, const char *reason, const char *message);
    void (*requeue_after)(gpointer data, gint64 delay_s);
} GroupOps;

typedef struct {
    const GroupOps *ops;
    gpointer data;
    const GroupGoal *goal;
    GroupView *view;
    InstanceGroup *edited;       /* A copy of the group, which gets the new status. */
    const char *class_blocker;   /* Why the class is unusable, or NULL. */
    GroupBlocker health_unknown; /* Why the members' health is stale, if it is. */
    gint64 poll_s;               /* How soon to try again what is blocked or has failed. */
} GroupExecutor;

/* Changes no instance of a group that is paused or being deleted. Fails only if store_status does.
 * It may leave some creations for the next call, which the new instances should cause. */
gboolean group_execute(const GroupExecutor *executor, GError **error);
