#pragma once

#include "agent/runtime/backoff.h"
#include "agent/runtime/workers.h"
#include "agent/store/store.h"
#include "base/timer.h"

/* The work queue. It calls the reconciler for each object that was woken, commits what they wrote,
 * and only then lets their jobs begin: record, then act. */
typedef struct Engine Engine;

/* What the engine keeps for an object between passes. None of it outlives the process. */
typedef struct {
    Engine *engine;
    char *key;
    Job *job;      /* At most one at a time. */
    Job *finished; /* For one pass, the job that has just ended. */
    Backoff backoff;
    gpointer memory; /* The reconciler's own. */
    GDestroyNotify forget;
    Alarm *alarm;
    gboolean queued;
} Task;

Engine *engine_new(Store *store, Workers *workers, void (*reconcile)(Task *task, gpointer data),
                   gpointer data);

/* Stop the workers first. */
void engine_free(Engine *engine);

typedef struct {
    gint64 passes, ended_jobs, failed_jobs;
    unsigned queued, running_jobs;
} EngineCounts;

EngineCounts engine_count(const Engine *engine);

/* Returns the object's task, or NULL if there neither is nor was such an object. */
Task *engine_wake(Engine *engine, const char *key);

/* The same, without waking it. NULL too if it has never been woken. */
const Task *engine_find(const Engine *engine, const char *key);

/* Whether the object has a job, or the result of one to take in. */
gboolean engine_is_busy(const Engine *engine, const char *key);

void task_forget_memory(Task *task);

void task_start_job(Task *task, const JobType *type, gpointer data);

/* These hold until the next pass only. */
void task_wake_in(Task *task, gint64 delay_s);
void task_wake_in_ms(Task *task, gint64 delay_ms);

/* Whether the delay still runs. If so, the task is woken at its end. */
gboolean task_waits_for(Task *task, const Backoff *backoff);

/* Whether a job may start: none runs, and the task's own back-off is over. */
gboolean task_is_free(Task *task);

/* Whether it is time to try again. Each yes makes the wait for the next one longer. */
gboolean task_is_due(Task *task, Backoff *backoff, unsigned most_failures);
