#pragma once

#include <glib.h>

#define DISK_FORMAT "qcow2"

typedef struct {
    const char *path;
    gint64 size_bytes;
    const char *base_path; /* NULL for a blank disk. */
    const char *base_format;
} Disk;

/* The size that the guest sees, in whole MiB: QEMU refuses unaligned files on 4K storage.
 * `wanted_bytes` 0 means the image's size; `image_bytes` is 0 for a blank disk. Returns 0 with
 * ERROR_INVALID if the disk cannot have that size. */
gint64 disk_capacity(gint64 wanted_bytes, gint64 image_bytes, GError **error);

/* Makes a blank disk, or a copy-on-write overlay. A file that is already there is left alone. */
gboolean disk_create(const Disk *disk, GError **error);

/* For a disk that no QEMU has open. It never shrinks one. */
gboolean disk_grow(const Disk *disk, GError **error);
