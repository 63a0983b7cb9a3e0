#pragma once

#include <glib.h>

/* Adds the lines of a .pub or authorized_keys file to `keys`, but for comments and those that it
 * has already. An error names the file and the line, and quotes nothing: it may be a secret. */
gboolean ssh_keys_read(const char *file_name, const GString *text, GPtrArray *keys, GError **error);
