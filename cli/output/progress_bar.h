#pragma once

#include <glib.h>

/* One line on standard error that is drawn over and over, if that is a terminal and the command
 * is in the foreground. A dumb terminal gets a new line for each new reason to wait. */

/* `speed` may be NULL. */
void progress_bar_draw(const char *label, double percent, const char *speed);

/* `label` may be NULL. */
void progress_bar_draw_wait(const char *label, const char *reason, gint64 started_us);

void progress_bar_clear(void);
