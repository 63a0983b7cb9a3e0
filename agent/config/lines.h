/* Checks the configuration's syntax, and records the line numbers that GKeyFile does not keep. */
#pragma once

#include <glib.h>

/* Returns a map from each "[group] key" in `text` to its line number. Fails at the first line that
 * is not a comment, a group or a known setting, with a message that begins "PATH:LINE". */
GHashTable *config_lines_read(const char *path, const char *text, GError **error);

/* Prefixes the error with the path, and with the line number if it begins with a "[group] key". */
void config_lines_prefix_error(GHashTable *lines, const char *path, GError **error);
