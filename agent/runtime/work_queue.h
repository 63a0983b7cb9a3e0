#pragma once

#include "agent/runtime/backoff.h"
#include "agent/runtime/workers.h"
#include "agent/store/store.h"
#include "base/timer.h"

/* The work queue. It calls the reconciler for each object that was woken, commits what they wrote,
 * and only then lets their jobs begin: record, then act. */
typedef struct WorkQueue WorkQueue;

/* What the engine keeps for an object between passes. None of it outlives the process. */
typedef struct {
    WorkQueue *queue;
    char *key;
    Job *job;      /* At most one at a time. */
    Job *finished; /* For one pass, the job that has just ended. */
    Backoff backoff;
    gpointer cache; /* The reconciler's own. */
    GDestroyNotify free_cache;
    Timer *timer;
    gboolean queued;
} Task;

WorkQueue *work_queue_new(Store *store, Workers *workers,
                          void (*reconcile)(Task *task, gpointer data), gpointer data);

/* Stop the workers first. */
void work_queue_free(WorkQueue *queue);

typedef struct {
    gint64 reconciles, ended_jobs, failed_jobs;
    unsigned queued, running_jobs;
} WorkQueueCounts;

WorkQueueCounts work_queue_count(const WorkQueue *queue);

/* Returns the object's task, or NULL if there neither is nor was such an object. */
Task *work_queue_add(WorkQueue *queue, const char *key);

/* The same, without waking it. NULL too if it has never been woken. */
const Task *work_queue_find(const WorkQueue *queue, const char *key);

/* Whether the object has a job, or the result of one to take in. */
gboolean work_queue_is_busy(const WorkQueue *queue, const char *key);

void task_drop_cache(Task *task);

void task_start_job(Task *task, const JobType *type, gpointer data);

/* These hold until the next pass only. */
void task_requeue_after(Task *task, gint64 delay_s);
void task_requeue_after_ms(Task *task, gint64 delay_ms);

/* Whether the delay still runs. If so, the task is woken at its end. */
gboolean task_is_backing_off(Task *task, const Backoff *backoff);

/* Whether a job may start: none runs, and the task's own back-off is over. */
gboolean task_may_start_job(Task *task);

/* Whether it is time to try again. Each yes makes the wait for the next one longer. */
gboolean task_retry_is_due(Task *task, Backoff *backoff, unsigned max_failures);
