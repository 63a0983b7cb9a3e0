#pragma once

#include <glib.h>

/* Work that is due at some time. A chore is queued at most once for each key. One that fails is
 * logged, and run again after a growing pause. */
typedef struct Worklist Worklist;

typedef gboolean (*Chore)(gpointer owner, const char *key, GError **error);

/* Nothing is run while `is_open`, which may be NULL, says no. */
Worklist *worklist_new(gpointer owner, gboolean (*is_open)(gpointer owner));
void worklist_free(Worklist *list);

/* An earlier time that is set already stays. */
void worklist_add(Worklist *list, Chore chore, const char *key, gint64 delay_ms);

/* Whether `wait_ms` have passed since this was first asked of the key. If not, the chore is queued
 * for then. A list keeps one such clock for each key, until it is reset. */
gboolean worklist_has_waited(Worklist *list, Chore chore, const char *key, gint64 wait_ms);
void worklist_reset_wait(Worklist *list, const char *key);

/* Runs at most one. Returns the monotonic time at which the next is due. */
gint64 worklist_step(Worklist *list);
