#include "agent/metrics/collectors.h"

#include <sys/statvfs.h>

#include "api/status.h"
#include "vm/libvirt/usage.h"

enum {
    /* Prometheus gives up after 10 s. */
    PATIENCE_S = 5,
    FRESH_S = 1,
};

typedef struct {
    Collectors *readings;
    GHashTable *figures;
    gboolean running;
    gboolean awaited;
    gint64 fresh_until_us;
    Timer *patience;
} Reading;

struct Collectors {
    Agent *agent;
    void (*settled)(gpointer data);
    gpointer data;
    Reading of[COLLECTOR_COUNT];
};

typedef struct {
    const char *libvirt_uri;
    GPtrArray *dirs;
    GHashTable *figures;
} Errand;

static Errand *errand_new(const Agent *agent)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){ agent->config->libvirt_uri, g_ptr_array_new_with_free_func(g_free) };
    g_autoptr(GPtrArray) classes = store_list(agent->store, KIND_STORAGE_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        const json_t *status = json_at(classes->pdata[i], "status");
        if (condition_is_true(status, "Ready"))
            g_ptr_array_add(errand->dirs, g_strdup(json_text_at(status, "path")));
    }
    return errand;
}

static void errand_free(gpointer data)
{
    Errand *errand = data;
    g_ptr_array_unref(errand->dirs);
    g_clear_pointer(&errand->figures, g_hash_table_unref);
    g_free(errand);
}

static gboolean read_domains(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Errand *errand = data;
    g_autoptr(virConnect) connection = connection_open(errand->libvirt_uri, error);
    errand->figures = connection ? usage_read(connection, error) : NULL;
    return errand->figures != NULL;
}

static gboolean read_storage(gpointer data, GCancellable *cancellable G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    Errand *errand = data;
    errand->figures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < errand->dirs->len; i++) {
        struct statvfs space;
        if (statvfs(errand->dirs->pdata[i], &space) == 0)
            g_hash_table_insert(errand->figures, g_strdup(errand->dirs->pdata[i]),
                                g_memdup2(&space, sizeof space));
    }
    return TRUE;
}

static void settle(gpointer data)
{
    Reading *reading = data;
    reading->awaited = FALSE;
    timer_set(reading->patience, -1);
    reading->readings->settled(reading->readings->data);
}

static void on_read(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Reading *reading = owner;
    reading->figures = g_steal_pointer(&((Errand *)job->data)->figures);
    reading->running = FALSE;
    reading->fresh_until_us = g_get_monotonic_time() + FRESH_S * G_TIME_SPAN_SECOND;
    settle(reading);
}

Collectors *collectors_new(Agent *agent, void (*settled)(gpointer data), gpointer data)
{
    Collectors *readings = g_new(Collectors, 1);
    *readings = (Collectors){ agent, settled, data };
    for (Reading *each = readings->of; each < readings->of + COLLECTOR_COUNT; each++)
        *each = (Reading){ readings, .patience = timer_new(settle, each) };
    return readings;
}

void collectors_free(Collectors *readings)
{
    for (Reading *each = readings->of; each < readings->of + COLLECTOR_COUNT; each++) {
        g_clear_pointer(&each->figures, g_hash_table_unref);
        timer_free(each->patience);
    }
    g_free(readings);
}

void collectors_refresh(Collectors *readings)
{
    static const JobType jobs[COLLECTOR_COUNT] = {
        [COLLECTOR_DOMAINS] = { POOL_PROBE, read_domains, errand_free },
        [COLLECTOR_STORAGE] = { POOL_PROBE, read_storage, errand_free },
    };
    gint64 now_us = g_get_monotonic_time();
    for (CollectorId id = 0; id < COLLECTOR_COUNT; id++) {
        Reading *reading = &readings->of[id];
        if (reading->running || now_us < reading->fresh_until_us)
            continue;
        g_clear_pointer(&reading->figures, g_hash_table_unref);
        reading->running = reading->awaited = TRUE;
        timer_set(reading->patience, now_us + PATIENCE_S * G_TIME_SPAN_SECOND);
        workers_submit(readings->agent->workers,
                       job_new(&jobs[id], errand_new(readings->agent), on_read, reading));
    }
}

gboolean collectors_are_done(const Collectors *readings)
{
    return !readings->of[COLLECTOR_DOMAINS].awaited && !readings->of[COLLECTOR_STORAGE].awaited;
}

GHashTable *collectors_result(const Collectors *readings, CollectorId id)
{
    return readings->of[id].figures;
}
