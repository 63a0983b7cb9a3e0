/* Finds manifest files, and reads their text for the YAML parser. */
#pragma once

#include <glib.h>

/* Expands an argument of -f to the file itself, or to a directory's manifests sorted by name. */
GPtrArray *manifest_files(const char *path, GError **error);

/* Reads a file, or standard input for "-", as text that libyaml accepts. Preserves line numbers. */
GString *manifest_text(const char *path, GError **error);
