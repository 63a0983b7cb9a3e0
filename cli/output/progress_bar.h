/* Redraws one line of progress on standard error, if that is a terminal and the command is in the
 * foreground. A dumb terminal gets a new line for each new reason to wait, and for every 10%. */
#pragma once

#include <glib.h>

/* `speed` may be NULL. */
void progress_bar_draw(const char *label, double percent, const char *speed);

/* `label` may be NULL. */
void progress_bar_draw_wait(const char *label, const char *reason, gint64 started_us);

void progress_bar_clear(void);
