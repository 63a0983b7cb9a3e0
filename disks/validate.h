#pragma once

#include <gio/gio.h>

#include "disks/format.h"

typedef struct {
    const char *format;        /* As it was published. */
    const char *stored_format; /* "qcow2" or "raw" */
    gint64 virtual_bytes;
    gint64 stored_bytes;
    gboolean has_short_geometry; /* As in Quirks. */
} ImageInfo;

/* Turns the untrusted disk at `path` into a qcow2 or raw file at `result`, if it is whole, refers
 * to no other file and is no larger than `max_bytes`. If not, the error is ERROR_INVALID. */
gboolean image_validate(const char *path, Format format, gint64 max_bytes, const char *result,
                        ImageInfo *info, GCancellable *cancellable, GError **error);
