#include "agent/runtime/work_queue.h"

enum {
    /* Many passes share one commit, and few enough that requests are not kept waiting. */
    BATCH_US = 2000,
};

struct Engine {
    Store *store;
    Workers *workers;
    void (*reconcile)(Task *task, gpointer data);
    gpointer data;
    GHashTable *tasks;
    GQueue queue;
    GPtrArray *held_jobs;
    Alarm *alarm;
    Backoff commit_backoff;
    EngineCounts counts;
};

void task_forget_memory(Task *task)
{
    if (task->memory)
        task->forget(g_steal_pointer(&task->memory));
}

static void forget(Task *task)
{
    task_forget_memory(task);
    g_clear_pointer(&task->finished, job_free);
    g_clear_pointer(&task->alarm, alarm_free);
    backoff_reset(&task->backoff);
}

static void task_free(gpointer data)
{
    Task *task = data;
    forget(task);
    g_free(task->key);
    g_free(task);
}

static void wake(gpointer data)
{
    Task *task = data;
    Engine *engine = task->engine;
    if (!task->queued)
        g_queue_push_tail(&engine->queue, task);
    task->queued = TRUE;
    alarm_set(engine->alarm, engine->commit_backoff.until_us);
}

static void run_pass(Engine *engine, Task *task)
{
    task->queued = FALSE;
    engine->counts.passes++;
    g_clear_pointer(&task->alarm, alarm_free);
    if (store_has(engine->store, task->key))
        engine->reconcile(task, engine->data);
    g_clear_pointer(&task->finished, job_free);
    if (store_has(engine->store, task->key))
        return;
    /* A later object of this name must inherit nothing. */
    forget(task);
    if (!task->queued && !task->job)
        g_hash_table_remove(engine->tasks, task->key);
}

static void run_batch(gpointer data)
{
    Engine *engine = data;
    gint64 end_us = g_get_monotonic_time() + BATCH_US;
    while (engine->queue.length && g_get_monotonic_time() < end_us)
        run_pass(engine, g_queue_pop_head(&engine->queue));

    g_autoptr(GError) error = NULL;
    if (store_commit(engine->store, &error)) {
        backoff_reset(&engine->commit_backoff);
    } else {
        backoff_fail(&engine->commit_backoff, error->message);
        g_warning("%s; the next try is at %s", error->message, engine->commit_backoff.until);
    }
    for (guint i = 0; i < engine->held_jobs->len; i++) {
        Job *job = engine->held_jobs->pdata[i];
        Task *task = job->owner;
        if (error) {
            forget(task);
            g_clear_pointer(&task->job, job_free);
            wake(task);
        } else {
            engine->counts.running_jobs++;
            workers_submit(engine->workers, job);
        }
    }
    g_ptr_array_set_size(engine->held_jobs, 0);
    alarm_set(engine->alarm, engine->queue.length ? engine->commit_backoff.until_us : -1);
}

Engine *engine_new(Store *store, Workers *workers, void (*reconcile)(Task *task, gpointer data),
                   gpointer data)
{
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){
        .store = store,
        .workers = workers,
        .reconcile = reconcile,
        .data = data,
        .tasks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, task_free),
        .held_jobs = g_ptr_array_new(),
        .alarm = alarm_new(run_batch, engine),
    };
    return engine;
}

void engine_free(Engine *engine)
{
    alarm_free(engine->alarm);
    g_queue_clear(&engine->queue);
    g_hash_table_unref(engine->tasks);
    g_ptr_array_unref(engine->held_jobs);
    backoff_reset(&engine->commit_backoff);
    g_free(engine);
}

EngineCounts engine_count(const Engine *engine)
{
    EngineCounts counts = engine->counts;
    counts.queued = engine->queue.length;
    return counts;
}

Task *engine_wake(Engine *engine, const char *key)
{
    Task *task = g_hash_table_lookup(engine->tasks, key);
    if (!task && store_has(engine->store, key)) {
        task = g_new(Task, 1);
        *task = (Task){ .engine = engine, .key = g_strdup(key) };
        g_hash_table_insert(engine->tasks, task->key, task);
    }
    if (task)
        wake(task);
    return task;
}

const Task *engine_find(const Engine *engine, const char *key)
{
    return g_hash_table_lookup(engine->tasks, key);
}

gboolean engine_is_busy(const Engine *engine, const char *key)
{
    const Task *task = engine_find(engine, key);
    return task && (task->job || task->finished);
}

static void finish_job(Job *job, gpointer owner)
{
    Task *task = owner;
    EngineCounts *counts = &task->engine->counts;
    counts->running_jobs--;
    counts->ended_jobs++;
    counts->failed_jobs += job->error != NULL;
    task->job = NULL;
    task->finished = job;
    wake(task);
}

void task_start_job(Task *task, const JobType *type, gpointer data)
{
    g_assert(!task->job);
    task->job = job_new(type, data, finish_job, task);
    g_ptr_array_add(task->engine->held_jobs, task->job);
}

static void wake_at(Task *task, gint64 time_us)
{
    if (!task->alarm)
        task->alarm = alarm_new(wake, task);
    alarm_advance(task->alarm, time_us);
}

void task_wake_in(Task *task, gint64 delay_s)
{
    task_wake_in_ms(task, delay_s * 1000);
}

void task_wake_in_ms(Task *task, gint64 delay_ms)
{
    wake_at(task, g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND);
}

gboolean task_waits_for(Task *task, const Backoff *backoff)
{
    gboolean waits = backoff->until_us > g_get_monotonic_time();
    if (waits)
        wake_at(task, backoff->until_us);
    return waits;
}

gboolean task_is_free(Task *task)
{
    return !task->job && !task_waits_for(task, &task->backoff);
}

gboolean task_is_due(Task *task, Backoff *backoff, unsigned most_failures)
{
    if (task_waits_for(task, backoff))
        return FALSE;
    backoff_fail_briefly(backoff, NULL, most_failures);
    return TRUE;
}
