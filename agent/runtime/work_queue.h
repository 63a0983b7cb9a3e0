/* The agent's use of base/queue.h. It calls the reconciler for each enqueued object, commits the
 * writes, and only then starts the requested jobs, so that a job never acts on unrecorded state. */
#pragma once

#include "agent/runtime/backoff.h"
#include "agent/runtime/workers.h"
#include "agent/store/store.h"
#include "base/timer.h"

typedef struct WorkQueue WorkQueue;

/* The in-memory state that the queue keeps for an object between reconciles. */
typedef struct {
    WorkQueue *queue;
    char *key;
    Job *job;      /* At most one at a time. */
    Job *finished; /* The job that has just ended. Freed after one reconcile. */
    Backoff backoff;
    gpointer cache; /* Private to the reconciler. */
    GDestroyNotify free_cache;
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

/* Enqueues the object. Returns its task, or NULL if neither the object nor a task for it exists. */
Task *work_queue_add(WorkQueue *queue, const char *key);

/* Returns the object's task without enqueuing it, or NULL if it has none yet. */
const Task *work_queue_find(const WorkQueue *queue, const char *key);

/* Checks whether the object has a job, or a job's result that it has not handled yet. */
gboolean work_queue_is_busy(const WorkQueue *queue, const char *key);

void task_drop_cache(Task *task);

/* Starts the job after the next commit, or drops it if that fails. Takes ownership of `data`. */
void task_start_job(Task *task, const JobType *type, gpointer data);

/* The next reconcile of the object cancels a pending requeue. */
void task_requeue_after(Task *task, gint64 delay_s);
void task_requeue_after_ms(Task *task, gint64 delay_ms);

/* Checks whether the delay is still running, and if so requeues the task for when it ends. */
gboolean task_is_backing_off(Task *task, const Backoff *backoff);

/* Checks that the task has no job and that its own back-off is over. */
gboolean task_may_start_job(Task *task);

/* Checks whether it is time to retry. Each TRUE result lengthens the delay before the next. */
gboolean task_retry_is_due(Task *task, Backoff *backoff, unsigned max_failures);
