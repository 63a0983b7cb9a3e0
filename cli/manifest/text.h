#pragma once

#include <glib.h>

/* The files that an argument of -f stands for: itself, or a folder's manifests in order. */
GPtrArray *manifest_files(const char *path, GError **error);

/* Reads a file, or standard input for "-", as text that libyaml takes. Lines keep their numbers. */
GString *manifest_text(const char *path, GError **error);
