#pragma once

#include <gio/gio.h>

#include "base/progress.h"

/* The file of a disk, a snapshot or an image. Its format is always told to QEMU and never probed:
 * a guest can write any header into a raw disk. */
typedef struct {
    char *path;
    const char *format; /* "qcow2" or "raw". Both formats are static or interned. */
    gint64 size_bytes;
    gboolean preallocated;
    char *base_path; /* NULL unless it is an overlay on an image. */
    const char *base_format;
} Disk;

void disk_clear(Disk *disk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Disk, disk_clear)

/* The size that the guest sees, in whole MiB: QEMU refuses unaligned files on 4K storage.
 * `wanted_bytes` 0 means the image's size; `image_bytes` is 0 for a blank disk. Returns 0 with
 * ERROR_INVALID if the disk cannot have that size. */
gint64 disk_capacity(gint64 wanted_bytes, gint64 image_bytes, GError **error);

/* What the file takes up on the host. 0 if it is not there. */
gint64 disk_used_bytes(const char *path);

/* Makes the disk with the content of `source`, which nothing may write to. Without a source's path
 * it is blank, or shows its base. A disk with both has the source's base. A file that is already
 * there is left alone, and a failure leaves none. */
gboolean disk_create(const Disk *disk, const Disk *source, Progress *progress,
                     GCancellable *cancellable, GError **error);

/* The size that the file says it has, or -1. */
gint64 disk_read_size(const Disk *disk);

/* Fills in the size and the base from the file, which a guest may be using. */
gboolean disk_examine(Disk *disk, GError **error);

/* For a disk that no QEMU has open. It never shrinks one. */
gboolean disk_grow(const Disk *disk, GError **error);

/* Before and after growth. They do nothing for a thin disk, and are safe under a running guest. */
gboolean disk_check_free_space(const Disk *disk, GError **error);
gboolean disk_preallocate(const Disk *disk, GError **error);
