#pragma once

#include <glib.h>

/* GKeyFile keeps no line numbers. Returns the line of each "[group] key" of `text`, or fails at the
 * first line that is no comment, group or known setting, with a message that begins "PATH:LINE". */
GHashTable *config_lines_read(const char *path, const char *text, GError **error);

/* Begins a message about a "[group] key" with its place. */
void config_lines_prefix_error(GHashTable *lines, const char *path, GError **error);
