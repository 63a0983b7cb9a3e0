#pragma once

#include "disks/format.h"

/* Reads an untrusted disk's headers before qemu-img sees it, so that no file that they name is ever
 * opened. Gives ERROR_INVALID if it refers to another file, claims more than `max_bytes`, or shows
 * that it is cut short. */
gboolean headers_check(const char *path, Format format, gint64 max_bytes, GError **error);

gboolean headers_check_size(guint64 virtual_bytes, gint64 max_bytes, GError **error);

/* What qemu-img has to be told, or to do first, to read an intact disk correctly. */
typedef struct {
    gboolean is_dirty;           /* Its writer did not close it, so its metadata lags behind. */
    gboolean has_short_geometry; /* A vhd whose cylinders, heads and sectors are not its size. */
} Quirks;

Quirks headers_read_quirks(const char *path, Format format);
