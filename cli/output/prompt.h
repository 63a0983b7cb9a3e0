#pragma once

#include <glib.h>

/* Whether someone is at a terminal, to see a question and answer it. */
gboolean prompt_is_possible(void);

/* Fails unless the answer is y or yes. */
gboolean prompt_confirm(const char *question, GError **error);
