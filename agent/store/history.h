/* A ring buffer of the latest committed changes. Each watch reads it at its own pace, so a slow
 * client costs no memory. A client that falls too far behind is told to list again. */
#pragma once

#include "agent/store/store.h"

typedef struct History History;

History *history_new(gint64 revision);
void history_free(History *history);
void history_add(History *history, const Change *change);

/* Checks whether the history has every change after this revision. */
gboolean history_covers(const History *history, gint64 revision);

/* Returns the next change, or NULL if there is none yet. `revision` must pass history_covers. */
const Change *history_after(const History *history, gint64 revision);
