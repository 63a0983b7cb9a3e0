/* Asks the user for confirmation. */
#pragma once

#include <glib.h>

/* Returns whether standard input and standard error are both terminals. */
gboolean prompt_is_possible(void);

/* Fails unless the answer is y or yes. */
gboolean prompt_confirm(const char *question, GError **error);
