#include "cluster/runtime/work_queue.h"

#include "base/error.h"

enum {
    FIRST_PAUSE_MS = 100,
    MAX_PAUSE_MS = 10 * 1000,
};

typedef struct {
    SyncFunc sync_func;
    char *key;
    gint64 due_us;
    GSequenceIter *place; /* NULL while it runs. */
    gint64 pause_ms;
    char *logged;
} Entry;

struct SyncQueue {
    gpointer owner;
    gboolean (*is_open)(gpointer owner);
    GHashTable *entries;
    GSequence *queue;
    GHashTable *waiting_since; /* By key, a monotonic time. */
};

static guint entry_hash(gconstpointer entry)
{
    return g_str_hash(((const Entry *)entry)->key);
}

static gboolean entry_equal(gconstpointer a, gconstpointer b)
{
    const Entry *first = a, *second = b;
    return first->sync_func == second->sync_func && g_str_equal(first->key, second->key);
}

static void entry_free(gpointer data)
{
    Entry *entry = data;
    g_free(entry->key);
    g_free(entry->logged);
    g_free(entry);
}

static int compare_times(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    gint64 first = ((const Entry *)a)->due_us, second = ((const Entry *)b)->due_us;
    return (first > second) - (first < second);
}

SyncQueue *sync_queue_new(gpointer owner, gboolean (*is_open)(gpointer owner))
{
    SyncQueue *list = g_new(SyncQueue, 1);
    *list = (SyncQueue){ owner, is_open,
                         g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL),
                         g_sequence_new(NULL),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return list;
}

void sync_queue_free(SyncQueue *list)
{
    g_sequence_free(list->queue);
    g_hash_table_unref(list->entries);
    g_hash_table_unref(list->waiting_since);
    g_free(list);
}

void sync_queue_add(SyncQueue *list, SyncFunc sync_func, const char *key, gint64 delay_ms)
{
    gint64 due_us = g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND;
    Entry *entry = g_hash_table_lookup(list->entries, &(Entry){ sync_func, (char *)key });
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){ sync_func, g_strdup(key) };
        g_hash_table_add(list->entries, entry);
    }
    if (entry->place && entry->due_us <= due_us)
        return;
    if (entry->place)
        g_sequence_remove(entry->place);
    entry->due_us = due_us;
    entry->place = g_sequence_insert_sorted(list->queue, entry, compare_times, NULL);
}

gboolean sync_queue_has_waited(SyncQueue *list, SyncFunc sync_func, const char *key, gint64 wait_ms)
{
    gint64 now_us = g_get_monotonic_time();
    if (!g_hash_table_contains(list->waiting_since, key))
        g_hash_table_insert(list->waiting_since, g_strdup(key), g_memdup2(&now_us, sizeof now_us));
    const gint64 *since_us = g_hash_table_lookup(list->waiting_since, key);
    gint64 left_ms = wait_ms - (now_us - *since_us) / G_TIME_SPAN_MILLISECOND;
    if (left_ms > 0)
        sync_queue_add(list, sync_func, key, left_ms);
    return left_ms <= 0;
}

void sync_queue_reset_wait(SyncQueue *list, const char *key)
{
    g_hash_table_remove(list->waiting_since, key);
}

static void retry(SyncQueue *list, Entry *entry, const GError *error)
{
    /* Those come of a mirror that is a moment behind. The mirrors tell of an outage. */
    gboolean passes = error_is(error, ERROR_CONFLICT) || error_is(error, ERROR_ALREADY_EXISTS) ||
                      error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_UNREACHABLE);
    entry->pause_ms = CLAMP(entry->pause_ms * 2, FIRST_PAUSE_MS, MAX_PAUSE_MS);
    if ((!passes || entry->pause_ms == MAX_PAUSE_MS) &&
        g_strcmp0(entry->logged, error->message) != 0) {
        g_warning("%s%s%s", entry->key, *entry->key ? ": " : "", error->message);
        g_free(entry->logged);
        entry->logged = g_strdup(error->message);
    }
    sync_queue_add(list, entry->sync_func, entry->key, entry->pause_ms);
}

gint64 sync_queue_step(SyncQueue *list)
{
    if (g_sequence_is_empty(list->queue) || (list->is_open && !list->is_open(list->owner)))
        return G_MAXINT64;
    Entry *entry = g_sequence_get(g_sequence_get_begin_iter(list->queue));
    if (entry->due_us > g_get_monotonic_time())
        return entry->due_us;

    g_sequence_remove(g_steal_pointer(&entry->place));
    g_autoptr(GError) error = NULL;
    if (!entry->sync_func(list->owner, entry->key, &error))
        retry(list, entry, error);
    else if (entry->place)
        entry->pause_ms = 0;
    else
        g_hash_table_remove(list->entries, entry);
    return 0;
}
