#pragma once

#include "agent/store/store.h"

/* The latest committed changes. Watches read from it at their own pace, so a slow client costs no
 * memory; one that falls off its end is told to list again. */
typedef struct History History;

History *history_new(gint64 revision);
void history_free(History *history);
void history_add(History *history, const Change *change);

/* Whether it has every change after this revision. */
gboolean history_reaches(const History *history, gint64 revision);

/* The change that follows a revision that it reaches, or NULL if there is none yet. */
const Change *history_after(const History *history, gint64 revision);
