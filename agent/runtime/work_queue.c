#include "agent/runtime/work_queue.h"

#include <malloc.h>

#include "base/queue.h"

enum {
    /* A batch of reconciles shares one commit. It is short, so that requests do not wait long. */
    BATCH_US = 2000,
    /* Once the queue has been idle after a burst, the memory that the burst used is given back. */
    TRIM_DELAY_US = 100 * 1000,
    MIN_RECONCILES_BEFORE_TRIM = 64,
};

struct WorkQueue {
    Store *store;
    Workers *workers;
    void (*reconcile)(Task *task, gpointer data);
    gpointer data;
    GHashTable *tasks;
    Queue *keys;
    GPtrArray *pending_jobs;
    Timer *trim_timer;
    gint64 reconciles_at_trim;
    Backoff commit_backoff;
    WorkQueueCounts counts;
};

void task_drop_cache(Task *task)
{
    if (task->cache)
        task->free_cache(g_steal_pointer(&task->cache));
}

static void task_reset(Task *task)
{
    task_drop_cache(task);
    g_clear_pointer(&task->finished, job_free);
    backoff_reset(&task->backoff);
}

static void task_free(gpointer data)
{
    Task *task = data;
    task_reset(task);
    g_free(task->key);
    g_free(task);
}

/* A reconciler reports a failure in its object's status, and has its own back-off. */
static gboolean run_task(gpointer owner, const char *key, GError **error G_GNUC_UNUSED)
{
    WorkQueue *queue = owner;
    Task *task = g_hash_table_lookup(queue->tasks, key);
    if (!task)
        return TRUE;
    queue->counts.reconciles++;
    if (store_has(queue->store, key))
        queue->reconcile(task, queue->data);
    g_clear_pointer(&task->finished, job_free);
    if (store_has(queue->store, key))
        return TRUE;
    /* A later object with the same name must not inherit any state. */
    task_reset(task);
    if (!task->job)
        g_hash_table_remove(queue->tasks, key);
    return TRUE;
}

static void task_enqueue(Task *task)
{
    task_requeue_after_ms(task, 0);
}

static void trim(gpointer data)
{
    WorkQueue *queue = data;
    queue->reconciles_at_trim = queue->counts.reconciles;
    malloc_trim(0);
}

static gint64 commit_batch(gpointer owner)
{
    WorkQueue *queue = owner;
    g_autoptr(GError) error = NULL;
    if (store_commit(queue->store, &error)) {
        backoff_reset(&queue->commit_backoff);
    } else {
        backoff_fail(&queue->commit_backoff, error->message);
        g_warning("%s; the next try is at %s", error->message, queue->commit_backoff.until);
    }
    for (guint i = 0; i < queue->pending_jobs->len; i++) {
        Job *job = queue->pending_jobs->pdata[i];
        Task *task = job->owner;
        if (error) {
            task_reset(task);
            g_clear_pointer(&task->job, job_free);
            task_enqueue(task);
        } else {
            queue->counts.running_jobs++;
            workers_submit(queue->workers, job);
        }
    }
    g_ptr_array_set_size(queue->pending_jobs, 0);
    if (queue->counts.reconciles - queue->reconciles_at_trim >= MIN_RECONCILES_BEFORE_TRIM)
        timer_set(queue->trim_timer, g_get_monotonic_time() + TRIM_DELAY_US);
    return queue->commit_backoff.until_us;
}

WorkQueue *work_queue_new(Store *store, Workers *workers,
                          void (*reconcile)(Task *task, gpointer data), gpointer data)
{
    WorkQueue *queue = g_new(WorkQueue, 1);
    *queue = (WorkQueue){
        .store = store,
        .workers = workers,
        .reconcile = reconcile,
        .data = data,
        .tasks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, task_free),
        .keys =
            queue_new((QueueSettings){ queue, .batch_us = BATCH_US, .batch_done = commit_batch }),
        .pending_jobs = g_ptr_array_new(),
        .trim_timer = timer_new(trim, queue),
    };
    return queue;
}

void work_queue_free(WorkQueue *queue)
{
    queue_free(queue->keys);
    timer_free(queue->trim_timer);
    g_hash_table_unref(queue->tasks);
    g_ptr_array_unref(queue->pending_jobs);
    backoff_reset(&queue->commit_backoff);
    g_free(queue);
}

WorkQueueCounts work_queue_count(const WorkQueue *queue)
{
    WorkQueueCounts counts = queue->counts;
    counts.queued = queue_depth(queue->keys);
    return counts;
}

Task *work_queue_add(WorkQueue *queue, const char *key)
{
    Task *task = g_hash_table_lookup(queue->tasks, key);
    if (!task && store_has(queue->store, key)) {
        task = g_new(Task, 1);
        *task = (Task){ .queue = queue, .key = g_strdup(key) };
        g_hash_table_insert(queue->tasks, task->key, task);
    }
    if (task)
        task_enqueue(task);
    return task;
}

const Task *work_queue_find(const WorkQueue *queue, const char *key)
{
    return g_hash_table_lookup(queue->tasks, key);
}

gboolean work_queue_is_busy(const WorkQueue *queue, const char *key)
{
    const Task *task = work_queue_find(queue, key);
    return task && (task->job || task->finished);
}

static void finish_job(Job *job, gpointer owner)
{
    Task *task = owner;
    WorkQueueCounts *counts = &task->queue->counts;
    counts->running_jobs--;
    counts->ended_jobs++;
    counts->failed_jobs += job->error != NULL;
    task->job = NULL;
    task->finished = job;
    task_enqueue(task);
}

void task_start_job(Task *task, const JobType *type, gpointer data)
{
    g_assert(!task->job);
    task->job = job_new(type, data, finish_job, task);
    g_ptr_array_add(task->queue->pending_jobs, task->job);
}

void task_requeue_after(Task *task, gint64 delay_s)
{
    task_requeue_after_ms(task, delay_s * 1000);
}

void task_requeue_after_ms(Task *task, gint64 delay_ms)
{
    queue_add(task->queue->keys, run_task, task->key, delay_ms);
}

gboolean task_is_backing_off(Task *task, const Backoff *backoff)
{
    gint64 left_us = backoff->until_us - g_get_monotonic_time();
    if (left_us > 0)
        task_requeue_after_ms(task, left_us / G_TIME_SPAN_MILLISECOND + 1);
    return left_us > 0;
}

gboolean task_may_start_job(Task *task)
{
    return !task->job && !task_is_backing_off(task, &task->backoff);
}

gboolean task_retry_is_due(Task *task, Backoff *backoff, unsigned max_failures)
{
    if (task_is_backing_off(task, backoff))
        return FALSE;
    backoff_fail_capped(backoff, NULL, max_failures);
    return TRUE;
}
