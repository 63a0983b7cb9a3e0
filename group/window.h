#pragma once

#include "base/json.h"

/* Maintenance windows. One is open while the wall clock of its zone shows a time inside it, so an
 * hour that a clock change skips is lost, and one that it repeats counts twice. */

typedef struct {
    gboolean is_open;
    gint64 changes_s; /* When that next changes. 0 if not within 15 days. */
} WindowState;

/* `windows` is a valid spec.disruptions.windows. With none, the answer is always open. */
WindowState windows_at(const json_t *windows, gint64 now_s);
