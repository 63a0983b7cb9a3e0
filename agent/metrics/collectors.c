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
    Readings *readings;
    GHashTable *figures;
    gboolean running;
    gboolean awaited;
    gint64 fresh_until_us;
    Alarm *patience;
} Reading;

struct Readings {
    Agent *agent;
    void (*settled)(gpointer data);
    gpointer data;
    Reading of[READING_COUNT];
};

typedef struct {
    const char *libvirt_uri;
    GPtrArray *folders;
    GHashTable *figures;
} Errand;

static Errand *errand_new(const Agent *agent)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){ agent->config->libvirt_uri, g_ptr_array_new_with_free_func(g_free) };
    g_autoptr(GPtrArray) classes = store_list(agent->store, KIND_STORAGE_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        const json_t *status = json_at(classes->pdata[i], "status");
        if (condition_holds(status, "Ready"))
            g_ptr_array_add(errand->folders, g_strdup(json_text_at(status, "path")));
    }
    return errand;
}

static void errand_free(gpointer data)
{
    Errand *errand = data;
    g_ptr_array_unref(errand->folders);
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
    for (guint i = 0; i < errand->folders->len; i++) {
        struct statvfs space;
        if (statvfs(errand->folders->pdata[i], &space) == 0)
            g_hash_table_insert(errand->figures, g_strdup(errand->folders->pdata[i]),
                                g_memdup2(&space, sizeof space));
    }
    return TRUE;
}

static void settle(gpointer data)
{
    Reading *reading = data;
    reading->awaited = FALSE;
    alarm_set(reading->patience, -1);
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

Readings *readings_new(Agent *agent, void (*settled)(gpointer data), gpointer data)
{
    Readings *readings = g_new(Readings, 1);
    *readings = (Readings){ agent, settled, data };
    for (Reading *each = readings->of; each < readings->of + READING_COUNT; each++)
        *each = (Reading){ readings, .patience = alarm_new(settle, each) };
    return readings;
}

void readings_free(Readings *readings)
{
    for (Reading *each = readings->of; each < readings->of + READING_COUNT; each++) {
        g_clear_pointer(&each->figures, g_hash_table_unref);
        alarm_free(each->patience);
    }
    g_free(readings);
}

void readings_renew(Readings *readings)
{
    static const JobType jobs[READING_COUNT] = {
        [READING_DOMAINS] = { POOL_PROBE, read_domains, errand_free },
        [READING_STORAGE] = { POOL_PROBE, read_storage, errand_free },
    };
    gint64 now_us = g_get_monotonic_time();
    for (ReadingId id = 0; id < READING_COUNT; id++) {
        Reading *reading = &readings->of[id];
        if (reading->running || now_us < reading->fresh_until_us)
            continue;
        g_clear_pointer(&reading->figures, g_hash_table_unref);
        reading->running = reading->awaited = TRUE;
        alarm_set(reading->patience, now_us + PATIENCE_S * G_TIME_SPAN_SECOND);
        workers_submit(readings->agent->workers,
                       job_new(&jobs[id], errand_new(readings->agent), on_read, reading));
    }
}

gboolean readings_are_settled(const Readings *readings)
{
    return !readings->of[READING_DOMAINS].awaited && !readings->of[READING_STORAGE].awaited;
}

GHashTable *readings_figures(const Readings *readings, ReadingId id)
{
    return readings->of[id].figures;
}
