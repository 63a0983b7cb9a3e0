/* Checks the headers of an untrusted disk image before qemu-img opens it, so that no file named in
 * them is ever opened. */
#pragma once

#include "disks/format.h"

/* Fails with ERROR_INVALID if the headers refer to another file, claim more than `max_bytes`, or
 * show that the image is truncated. */
gboolean headers_check(const char *path, Format format, gint64 max_bytes, GError **error);

gboolean headers_check_size(guint64 virtual_bytes, gint64 max_bytes, GError **error);

/* Conditions under which qemu-img needs a repair step or an option to read an intact disk. */
typedef struct {
    gboolean is_dirty;           /* The file was not closed cleanly, so its metadata is stale. */
    gboolean has_short_geometry; /* A vhd whose CHS geometry differs from its stated size. */
} Quirks;

Quirks headers_read_quirks(const char *path, Format format);
