#include "agent/runtime/workers.h"

#include "agent/config/config.h"
#include "base/timer.h"

enum {
    STOP_WAIT_MS = 2000,
};

static const int max_threads[POOL_COUNT] = {
    [POOL_LIBVIRT] = 8,
    [POOL_START] = 4,
    [POOL_RESIZE] = 4,
    /* A frozen guest must not wait behind disk copies or resizes. */
    [POOL_THAW] = 4,
    /* A start with GPUs can take minutes, to pin the memory. */
    [POOL_GPU] = 16,
    [POOL_FILES] = 4,
    [POOL_TRANSFER] = 8,
    [POOL_COPY] = 4,
    /* Probing a network file system can hang forever. */
    [POOL_PROBE] = 16,
    /* A write waits for the guest to read, so each session may need a thread. */
    [POOL_CONSOLE] = MAX_CONSOLES,
    /* A paused guest must not wait behind calls to unresponsive peers. */
    [POOL_MIGRATION] = 64,
    [POOL_DRY_RUN] = 4,
};

struct Workers {
    GThreadPool *pools[POOL_COUNT];
    GHashTable *submitted;
    GAsyncQueue *done;
    Timer *collect_timer;
};

Job *job_new(const JobType *type, gpointer data, void (*finished)(Job *job, gpointer owner),
             gpointer owner)
{
    Job *job = g_new(Job, 1);
    *job = (Job){ type, data, g_cancellable_new(), NULL, finished, owner };
    return job;
}

void job_free(Job *job)
{
    job->type->free(job->data);
    g_object_unref(job->cancellable);
    g_clear_error(&job->error);
    g_free(job);
}

static void run_job(gpointer item, gpointer data)
{
    Job *job = item;
    Workers *workers = data;
    if (!g_cancellable_set_error_if_cancelled(job->cancellable, &job->error))
        job->type->run(job->data, job->cancellable, &job->error);
    g_async_queue_push(workers->done, job);
    timer_set(workers->collect_timer, 0);
}

static void collect_finished(gpointer data)
{
    Workers *workers = data;
    for (Job *job; (job = g_async_queue_try_pop(workers->done));) {
        g_hash_table_remove(workers->submitted, job);
        job->finished(job, job->owner);
    }
}

Workers *workers_new(void)
{
    /* An idle thread exits within a second, which closes its libvirt connection. */
    g_thread_pool_set_max_unused_threads(0);
    Workers *workers = g_new(Workers, 1);
    workers->submitted = g_hash_table_new(NULL, NULL);
    workers->done = g_async_queue_new();
    workers->collect_timer = timer_new(collect_finished, workers);
    for (Pool pool = 0; pool < POOL_COUNT; pool++)
        workers->pools[pool] = g_thread_pool_new(run_job, workers, max_threads[pool], FALSE, NULL);
    return workers;
}

void workers_submit(Workers *workers, Job *job)
{
    g_hash_table_add(workers->submitted, job);
    g_thread_pool_push(workers->pools[job->type->pool], job, NULL);
}

gboolean workers_are_idle(const Workers *workers)
{
    return g_hash_table_size(workers->submitted) == 0;
}

gboolean workers_stop(Workers *workers)
{
    g_autoptr(GList) jobs = g_hash_table_get_keys(workers->submitted);
    for (GList *each = jobs; each; each = each->next)
        g_cancellable_cancel(((Job *)each->data)->cancellable);
    for (GList *each = jobs; each; each = each->next) {
        Job *job = g_async_queue_timeout_pop(workers->done, STOP_WAIT_MS * G_TIME_SPAN_MILLISECOND);
        if (!job)
            return FALSE;
        job_free(job);
    }
    for (Pool pool = 0; pool < POOL_COUNT; pool++)
        g_thread_pool_free(workers->pools[pool], FALSE, TRUE);
    timer_free(workers->collect_timer);
    g_async_queue_unref(workers->done);
    g_hash_table_unref(workers->submitted);
    g_free(workers);
    return TRUE;
}
