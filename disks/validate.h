/* Validates an untrusted disk image, and converts it to a format that the agent stores. */
#pragma once

#include <gio/gio.h>

#include "disks/format.h"

typedef struct {
    const char *format;        /* The format of the source file. */
    const char *stored_format; /* "qcow2" or "raw" */
    gint64 virtual_bytes;
    gint64 stored_bytes;
    gboolean has_short_geometry; /* As in Quirks. */
} ImageInfo;

/* Moves or converts the disk at `path` to a qcow2 or raw file at `result`. Fails with ERROR_INVALID
 * if the disk is damaged, refers to another file or is larger than `max_bytes`. */
gboolean image_validate(const char *path, Format format, gint64 max_bytes, const char *result,
                        ImageInfo *info, GCancellable *cancellable, GError **error);
