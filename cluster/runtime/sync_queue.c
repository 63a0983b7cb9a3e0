#include "cluster/runtime/sync_queue.h"

#include "base/error.h"

enum {
    MIN_BACKOFF_MS = 100,
    MAX_BACKOFF_MS = 10 * 1000,
};

typedef struct {
    SyncFunc sync_func;
    char *key;
    gint64 due_us;
    GSequenceIter *position; /* NULL while the entry runs. */
    gint64 backoff_ms;
    char *logged_error;
} Entry;

struct SyncQueue {
    gpointer owner;
    gboolean (*can_run)(gpointer owner);
    GHashTable *entries;
    GSequence *pending;
    GHashTable *waiting_since; /* Maps each key to a monotonic time. */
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
    g_free(entry->logged_error);
    g_free(entry);
}

static int compare_times(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    gint64 first = ((const Entry *)a)->due_us, second = ((const Entry *)b)->due_us;
    return (first > second) - (first < second);
}

SyncQueue *sync_queue_new(gpointer owner, gboolean (*can_run)(gpointer owner))
{
    SyncQueue *queue = g_new(SyncQueue, 1);
    *queue = (SyncQueue){ owner, can_run,
                          g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL),
                          g_sequence_new(NULL),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return queue;
}

void sync_queue_free(SyncQueue *queue)
{
    g_sequence_free(queue->pending);
    g_hash_table_unref(queue->entries);
    g_hash_table_unref(queue->waiting_since);
    g_free(queue);
}

void sync_queue_add(SyncQueue *queue, SyncFunc sync_func, const char *key, gint64 delay_ms)
{
    gint64 due_us = g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND;
    Entry *entry = g_hash_table_lookup(queue->entries, &(Entry){ sync_func, (char *)key });
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){ sync_func, g_strdup(key) };
        g_hash_table_add(queue->entries, entry);
    }
    if (entry->position && entry->due_us <= due_us)
        return;
    if (entry->position)
        g_sequence_remove(entry->position);
    entry->due_us = due_us;
    entry->position = g_sequence_insert_sorted(queue->pending, entry, compare_times, NULL);
}

gboolean sync_queue_has_waited(SyncQueue *queue, SyncFunc sync_func, const char *key,
                               gint64 wait_ms)
{
    gint64 now_us = g_get_monotonic_time();
    if (!g_hash_table_contains(queue->waiting_since, key))
        g_hash_table_insert(queue->waiting_since, g_strdup(key), g_memdup2(&now_us, sizeof now_us));
    const gint64 *since_us = g_hash_table_lookup(queue->waiting_since, key);
    gint64 left_ms = wait_ms - (now_us - *since_us) / G_TIME_SPAN_MILLISECOND;
    if (left_ms > 0)
        sync_queue_add(queue, sync_func, key, left_ms);
    return left_ms <= 0;
}

void sync_queue_reset_wait(SyncQueue *queue, const char *key)
{
    g_hash_table_remove(queue->waiting_since, key);
}

static void retry(SyncQueue *queue, Entry *entry, const GError *error)
{
    /* These errors come from a briefly stale cache, or from an outage, which the informers log. */
    gboolean is_transient = error_is(error, ERROR_CONFLICT) ||
                            error_is(error, ERROR_ALREADY_EXISTS) ||
                            error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_UNREACHABLE);
    entry->backoff_ms = CLAMP(entry->backoff_ms * 2, MIN_BACKOFF_MS, MAX_BACKOFF_MS);
    if ((!is_transient || entry->backoff_ms == MAX_BACKOFF_MS) &&
        g_strcmp0(entry->logged_error, error->message) != 0) {
        g_warning("%s%s%s", entry->key, *entry->key ? ": " : "", error->message);
        g_free(entry->logged_error);
        entry->logged_error = g_strdup(error->message);
    }
    sync_queue_add(queue, entry->sync_func, entry->key, entry->backoff_ms);
}

gint64 sync_queue_step(SyncQueue *queue)
{
    if (g_sequence_is_empty(queue->pending) || (queue->can_run && !queue->can_run(queue->owner)))
        return G_MAXINT64;
    Entry *entry = g_sequence_get(g_sequence_get_begin_iter(queue->pending));
    if (entry->due_us > g_get_monotonic_time())
        return entry->due_us;

    g_sequence_remove(g_steal_pointer(&entry->position));
    g_autoptr(GError) error = NULL;
    if (!entry->sync_func(queue->owner, entry->key, &error))
        retry(queue, entry, error);
    else if (entry->position)
        entry->backoff_ms = 0;
    else
        g_hash_table_remove(queue->entries, entry);
    return 0;
}
