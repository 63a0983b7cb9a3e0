/* A delaying work queue on the main loop. It holds each sync function at most once for each key,
 * and retries one that fails, as base/retry.h says. The loop serves its other sources between two
 * batches, so a backlog starves nothing. */
#pragma once

#include <glib.h>

typedef struct Queue Queue;

typedef gboolean (*SyncFunc)(gpointer owner, const char *key, GError **error);

/* Every field is optional. */
typedef struct {
    gpointer owner;
    /* Called before each batch. After FALSE, nothing runs until queue_add or queue_wake. */
    gboolean (*can_run)(gpointer owner);
    gint64 batch_us; /* A batch runs one sync function, and more until this time has passed. */
    /* Called after each batch. Returns the monotonic time before which no other may start. */
    gint64 (*batch_done)(gpointer owner);
} QueueSettings;

Queue *queue_new(QueueSettings settings);
/* Must not be called from the queue's own callbacks. */
void queue_free(Queue *queue);

/* Enqueues the key after a delay, unless it is already queued for an earlier time. Keys that are
 * due run in the order in which they became due. */
void queue_add(Queue *queue, SyncFunc sync_func, const char *key, gint64 delay_ms);

/* Call this when `can_run` may have become TRUE. */
void queue_wake(Queue *queue);

/* Returns the number of keys that are due. */
unsigned queue_depth(const Queue *queue);

/* Checks whether `wait_ms` have passed since the first call for this key. If not, enqueues the key
 * for that time. The queue keeps one start time for each key, until queue_reset_wait. */
gboolean queue_has_waited(Queue *queue, SyncFunc sync_func, const char *key, gint64 wait_ms);
void queue_reset_wait(Queue *queue, const char *key);
