#pragma once

#include "base/json.h"

/* What keeps a machine from moving is a list of {reason, message, host, transient}. */

/* The one reason that waiting takes away. */
#define OBSTACLE_BUSY "Busy"

void obstacles_add(json_t *obstacles, const char *reason, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds the error, if there is one, and clears it. */
void obstacles_take(json_t *obstacles, const char *reason, GError **error);

/* Adds those that a peer has answered with, under its name. */
void obstacles_add_peers(json_t *obstacles, const json_t *answered, const char *host);

/* For a call of that peer that has failed. */
void obstacles_add_silence(json_t *obstacles, const GError *error, const char *host);

gboolean obstacles_are_transient(const json_t *obstacles);

/* With semicolons between. Those that last come alone, if there are any. */
char *obstacles_tell(const json_t *obstacles);
