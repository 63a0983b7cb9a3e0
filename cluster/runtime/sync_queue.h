/* A delaying work queue of sync functions, each queued at most once for each key. A sync function
 * that fails is logged and retried with exponential back-off. */
#pragma once

#include <glib.h>

typedef struct SyncQueue SyncQueue;

typedef gboolean (*SyncFunc)(gpointer owner, const char *key, GError **error);

/* No sync function runs while `can_run` returns FALSE. `can_run` may be NULL. */
SyncQueue *sync_queue_new(gpointer owner, gboolean (*can_run)(gpointer owner));
void sync_queue_free(SyncQueue *queue);

/* Enqueues the key after a delay, unless it is already queued for an earlier time. */
void sync_queue_add(SyncQueue *queue, SyncFunc sync_func, const char *key, gint64 delay_ms);

/* Checks whether `wait_ms` have passed since the first call for this key. If not, enqueues the key
 * for that time. The queue keeps one start time for each key, until sync_queue_reset_wait. */
gboolean sync_queue_has_waited(SyncQueue *queue, SyncFunc sync_func, const char *key,
                               gint64 wait_ms);
void sync_queue_reset_wait(SyncQueue *queue, const char *key);

/* Runs at most one sync function. Returns the monotonic time at which to call again. */
gint64 sync_queue_step(SyncQueue *queue);
