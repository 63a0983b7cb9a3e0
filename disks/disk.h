/* Creates, copies, measures and grows the files of disks, snapshots and images. */
#pragma once

#include <gio/gio.h>

#include "base/progress.h"

/* A disk file. Its format is always passed to QEMU and never probed, because a guest can write any
 * header into a raw disk. */
typedef struct {
    char *path;
    const char *format; /* "qcow2" or "raw". This and `base_format` are static or interned. */
    gint64 size_bytes;
    gboolean preallocated;
    char *base_path; /* The backing file. NULL unless the disk is an overlay on an image. */
    const char *base_format;
} Disk;

void disk_clear(Disk *disk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Disk, disk_clear)

/* Returns the size that the guest sees, rounded up to whole MiB because QEMU refuses unaligned
 * files on 4K storage. `wanted_bytes` 0 means the image's size; `image_bytes` is 0 for a blank
 * disk. Returns 0 with ERROR_INVALID if the disk cannot have that size. */
gint64 disk_capacity(gint64 wanted_bytes, gint64 image_bytes, GError **error);

/* Returns the space that the file occupies on the host, or 0 if it does not exist. */
gint64 disk_used_bytes(const char *path);

/* Creates `disk` as a copy of `source`, which must not be written to meanwhile. If `source->path`
 * is NULL, the disk is blank or an empty overlay on its base. An overlay that has a source must
 * have the source's base. An existing file is left unchanged, and a failure leaves no file. */
gboolean disk_create(const Disk *disk, const Disk *source, Progress *progress,
                     GCancellable *cancellable, GError **error);

/* Returns the virtual size as read from the file, or -1. */
gint64 disk_read_size(const Disk *disk);

/* Fills in the size and the base from the file, which a guest may be using. */
gboolean disk_examine(Disk *disk, GError **error);

/* Grows the file to `size_bytes`, and never shrinks it. No QEMU may have the file open. */
gboolean disk_grow(const Disk *disk, GError **error);

/* Call these before and after growing a disk, respectively. They do nothing for a thin disk, and
 * are safe while a guest is running. */
gboolean disk_check_free_space(const Disk *disk, GError **error);
gboolean disk_preallocate(const Disk *disk, GError **error);
