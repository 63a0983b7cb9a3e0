/* Evaluates maintenance windows. A window follows the wall clock of its time zone, so an hour that
 * a clock change skips is lost, and a repeated hour counts twice. */
#pragma once

#include "api/typed.h"

typedef struct {
    gboolean is_open;
    gint64 changes_s; /* When `is_open` next changes, or 0 if not within 15 days. */
} WindowState;

/* `windows` must be a valid spec.disruptions.windows. An empty list is always open. */
WindowState windows_at(const DisruptionWindowList *windows, gint64 now_s);
