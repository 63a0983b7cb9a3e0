#pragma once

#include <glib.h>

typedef struct {
    const char *format; /* "qcow2" or "raw" */
    gint64 virtual_bytes;
    gint64 stored_bytes;
} ImageFacts;

/* Tells what an untrusted file is by its content. Gives ERROR_INVALID for anything but a whole
 * qcow2 or raw disk that names no other file. */
gboolean format_inspect(const char *path, ImageFacts *facts, GError **error);
