/* Parses and validates OpenSSH public keys. */
#pragma once

#include <glib.h>

/* Adds the lines of a .pub or authorized_keys file to `keys`, skipping comments and duplicates. An
 * error names the file and the line, but never quotes the contents, which may be secret. */
gboolean ssh_keys_read(const char *file_name, const GString *text, GPtrArray *keys, GError **error);
