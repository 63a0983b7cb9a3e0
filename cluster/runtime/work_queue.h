#pragma once

#include <glib.h>

/* Work that is due at some time. A chore is queued at most once for each key. One that fails is
 * logged, and run again after a growing pause. */
typedef struct SyncQueue SyncQueue;

typedef gboolean (*SyncFunc)(gpointer owner, const char *key, GError **error);

/* Nothing is run while `is_open`, which may be NULL, says no. */
SyncQueue *sync_queue_new(gpointer owner, gboolean (*is_open)(gpointer owner));
void sync_queue_free(SyncQueue *list);

/* An earlier time that is set already stays. */
void sync_queue_add(SyncQueue *list, SyncFunc sync_func, const char *key, gint64 delay_ms);

/* Whether `wait_ms` have passed since this was first asked of the key. If not, the chore is queued
 * for then. A list keeps one such clock for each key, until it is reset. */
gboolean sync_queue_has_waited(SyncQueue *list, SyncFunc sync_func, const char *key,
                               gint64 wait_ms);
void sync_queue_reset_wait(SyncQueue *list, const char *key);

/* Runs at most one. Returns the monotonic time at which the next is due. */
gint64 sync_queue_step(SyncQueue *list);
