/* Splits the configuration into its settings, and checks their syntax and names. */
#pragma once

#include "agent/config/settings.h"

typedef struct {
    const Setting *setting;
    char *name; /* "[group] key" */
    char *key;
    char *text;
    guint number;
} ConfigLine;

/* Returns a ConfigLine for each setting in `text`. Of two with one name, the later counts. Fails at
 * the first line that is not a comment, a group or a known setting, with a message that begins
 * "PATH:LINE". */
GPtrArray *config_lines_read(const char *path, const char *text, GError **error);
