#include "agent/metrics/collectors.h"

#include <sys/statvfs.h>

#include "agent/host/driver.h"
#include "api/status.h"

enum {
    /* Prometheus' default scrape timeout is 10 s. */
    TIMEOUT_S = 5,
    CACHE_S = 1,
};

typedef struct {
    Collectors *collectors;
    GHashTable *stats;
    gboolean running;
    gboolean awaited;
    gint64 fresh_until_us;
    Timer *timeout;
} Collector;

struct Collectors {
    Runtime *runtime;
    void (*on_done)(gpointer data);
    gpointer data;
    Collector of[COLLECTOR_COUNT];
};

typedef struct {
    const Driver *driver;
    GPtrArray *dirs;
    GHashTable *stats;
} CollectJobData;

static CollectJobData *job_data_new(const Runtime *runtime)
{
    CollectJobData *job_data = g_new(CollectJobData, 1);
    *job_data = (CollectJobData){ runtime->driver, g_ptr_array_new_with_free_func(g_free) };
    g_autoptr(GPtrArray) classes = store_list(runtime->store, KIND_STORAGE_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        const StorageClass *class = classes->pdata[i];
        if (condition_is_true(class, "Ready"))
            g_ptr_array_add(job_data->dirs, g_strdup(class->status.path));
    }
    return job_data;
}

static void job_data_free(gpointer data)
{
    CollectJobData *job_data = data;
    g_ptr_array_unref(job_data->dirs);
    g_clear_pointer(&job_data->stats, g_hash_table_unref);
    g_free(job_data);
}

static gboolean read_domains(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    CollectJobData *job_data = data;
    g_autoptr(virConnect) connection = driver_open(job_data->driver, error);
    job_data->stats = connection ? job_data->driver->read_usage(connection, error) : NULL;
    return job_data->stats != NULL;
}

static gboolean read_storage(gpointer data, GCancellable *cancellable G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    CollectJobData *job_data = data;
    job_data->stats = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < job_data->dirs->len; i++) {
        struct statvfs space;
        if (statvfs(job_data->dirs->pdata[i], &space) == 0)
            g_hash_table_insert(job_data->stats, g_strdup(job_data->dirs->pdata[i]),
                                g_memdup2(&space, sizeof space));
    }
    return TRUE;
}

static void stop_waiting(gpointer data)
{
    Collector *collector = data;
    collector->awaited = FALSE;
    timer_set(collector->timeout, -1);
    collector->collectors->on_done(collector->collectors->data);
}

static void on_collected(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Collector *collector = owner;
    collector->stats = g_steal_pointer(&((CollectJobData *)job->data)->stats);
    collector->running = FALSE;
    collector->fresh_until_us = g_get_monotonic_time() + CACHE_S * G_TIME_SPAN_SECOND;
    stop_waiting(collector);
}

Collectors *collectors_new(Runtime *runtime, void (*on_done)(gpointer data), gpointer data)
{
    Collectors *collectors = g_new(Collectors, 1);
    *collectors = (Collectors){ runtime, on_done, data };
    for (Collector *each = collectors->of; each < collectors->of + COLLECTOR_COUNT; each++)
        *each = (Collector){ collectors, .timeout = timer_new(stop_waiting, each) };
    return collectors;
}

void collectors_free(Collectors *collectors)
{
    for (Collector *each = collectors->of; each < collectors->of + COLLECTOR_COUNT; each++) {
        g_clear_pointer(&each->stats, g_hash_table_unref);
        timer_free(each->timeout);
    }
    g_free(collectors);
}

void collectors_refresh(Collectors *collectors)
{
    static const JobType jobs[COLLECTOR_COUNT] = {
        [COLLECTOR_DOMAINS] = { POOL_PROBE, read_domains, job_data_free },
        [COLLECTOR_STORAGE] = { POOL_PROBE, read_storage, job_data_free },
    };
    gint64 now_us = g_get_monotonic_time();
    for (CollectorId id = 0; id < COLLECTOR_COUNT; id++) {
        Collector *collector = &collectors->of[id];
        if (collector->running || now_us < collector->fresh_until_us)
            continue;
        g_clear_pointer(&collector->stats, g_hash_table_unref);
        collector->running = collector->awaited = TRUE;
        timer_set(collector->timeout, now_us + TIMEOUT_S * G_TIME_SPAN_SECOND);
        workers_submit(
            collectors->runtime->workers,
            job_new(&jobs[id], job_data_new(collectors->runtime), on_collected, collector));
    }
}

gboolean collectors_are_done(const Collectors *collectors)
{
    return !collectors->of[COLLECTOR_DOMAINS].awaited && !collectors->of[COLLECTOR_STORAGE].awaited;
}

GHashTable *collectors_result(const Collectors *collectors, CollectorId id)
{
    return collectors->of[id].stats;
}
