#pragma once

#include "base/json.h"

/* A progress bar on standard error, if that is a terminal. */

/* `speed` may be NULL. */
void bar_draw(const char *label, double percent, const char *speed);

/* The same for an image, a disk or a snapshot that is being made. Anything else clears it. */
void bar_draw_object(const json_t *object);

void bar_clear(void);
