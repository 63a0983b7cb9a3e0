#pragma once

#include <gio/gio.h>

#include "disks/format.h"

typedef struct {
    const char *format;        /* As it was published. */
    const char *stored_format; /* "qcow2" or "raw" */
    gint64 virtual_bytes;
    gint64 stored_bytes;
    gboolean has_short_geometry; /* As in Quirks. */
} ImageFacts;

/* Turns the untrusted disk at `path` into a qcow2 or raw file at `result`, if it is whole, refers
 * to no other file and is no larger than `most_bytes`. If not, the error is ERROR_INVALID. */
gboolean vetting_run(const char *path, Format format, gint64 most_bytes, const char *result,
                     ImageFacts *facts, GCancellable *cancellable, GError **error);
