#include "base/queue.h"

#include "base/retry.h"
#include "base/timer.h"

/* A caller may wait for ever, and the due time must not overflow. */
#define MAX_DELAY_MS (365 * G_TIME_SPAN_DAY / G_TIME_SPAN_MILLISECOND)

typedef struct {
    SyncFunc sync_func;
    char *key;
    gint64 due_us;
    GSequenceIter *position; /* NULL while the entry runs. */
    Retry retry;
} Entry;

struct Queue {
    QueueSettings settings;
    Timer *timer;
    gint64 next_batch_us;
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
    retry_clear(&entry->retry);
    g_free(entry);
}

static int compare_times(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    gint64 first = ((const Entry *)a)->due_us, second = ((const Entry *)b)->due_us;
    return (first > second) - (first < second);
}

/* Returns the entry that is due first, or NULL. */
static Entry *peek(const Queue *queue)
{
    GSequenceIter *first = g_sequence_get_begin_iter(queue->pending);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

void queue_wake(Queue *queue)
{
    const Entry *first = peek(queue);
    timer_set(queue->timer, first ? MAX(first->due_us, queue->next_batch_us) : -1);
}

static void run_entry(Queue *queue, Entry *entry)
{
    g_sequence_remove(g_steal_pointer(&entry->position));
    g_autoptr(GError) error = NULL;
    if (!entry->sync_func(queue->settings.owner, entry->key, &error))
        queue_add(queue, entry->sync_func, entry->key,
                  retry_fail(&entry->retry, entry->key, error));
    else if (entry->position)
        entry->retry.failures = 0;
    else
        g_hash_table_remove(queue->entries, entry);
}

static void run_batch(gpointer data)
{
    Queue *queue = data;
    const QueueSettings *settings = &queue->settings;
    if (settings->can_run && !settings->can_run(settings->owner))
        return;
    gint64 now_us = g_get_monotonic_time(), end_us = now_us + settings->batch_us;
    for (Entry *first; (first = peek(queue)) && first->due_us <= now_us;) {
        run_entry(queue, first);
        now_us = g_get_monotonic_time();
        if (now_us >= end_us)
            break;
    }
    if (settings->batch_done)
        queue->next_batch_us = settings->batch_done(settings->owner);
    queue_wake(queue);
}

Queue *queue_new(QueueSettings settings)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        settings,
        timer_new(run_batch, queue),
        .entries = g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL),
        .pending = g_sequence_new(NULL),
        .waiting_since = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return queue;
}

void queue_free(Queue *queue)
{
    timer_free(queue->timer);
    g_sequence_free(queue->pending);
    g_hash_table_unref(queue->entries);
    g_hash_table_unref(queue->waiting_since);
    g_free(queue);
}

void queue_add(Queue *queue, SyncFunc sync_func, const char *key, gint64 delay_ms)
{
    gint64 due_us = g_get_monotonic_time() + MIN(delay_ms, MAX_DELAY_MS) * G_TIME_SPAN_MILLISECOND;
    Entry *entry = g_hash_table_lookup(queue->entries, &(Entry){ sync_func, (char *)key });
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){ sync_func, g_strdup(key) };
        g_hash_table_add(queue->entries, entry);
    }
    if (entry->position && due_us < entry->due_us)
        g_sequence_remove(g_steal_pointer(&entry->position));
    if (!entry->position) {
        entry->due_us = due_us;
        entry->position = g_sequence_insert_sorted(queue->pending, entry, compare_times, NULL);
    }
    queue_wake(queue);
}

unsigned queue_depth(const Queue *queue)
{
    Entry now = { .due_us = g_get_monotonic_time() };
    return g_sequence_iter_get_position(
        g_sequence_search(queue->pending, &now, compare_times, NULL));
}

gboolean queue_has_waited(Queue *queue, SyncFunc sync_func, const char *key, gint64 wait_ms)
{
    gint64 now_us = g_get_monotonic_time();
    if (!g_hash_table_contains(queue->waiting_since, key))
        g_hash_table_insert(queue->waiting_since, g_strdup(key), g_memdup2(&now_us, sizeof now_us));
    const gint64 *since_us = g_hash_table_lookup(queue->waiting_since, key);
    gint64 left_ms = wait_ms - (now_us - *since_us) / G_TIME_SPAN_MILLISECOND;
    if (left_ms > 0)
        queue_add(queue, sync_func, key, left_ms);
    return left_ms <= 0;
}

void queue_reset_wait(Queue *queue, const char *key)
{
    g_hash_table_remove(queue->waiting_since, key);
}
