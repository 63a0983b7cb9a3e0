/* Reads partition tables and file system headers to find a disk's sector size and end of data. */
#pragma once

#include <glib.h>

/* A disk as its guest would read it. */
typedef struct {
    /* Fills the whole buffer, using zeros for bytes that are beyond the end or unreadable. */
    void (*read)(gpointer data, guint64 offset, guint8 *buffer, size_t length);
    gpointer data;
    guint64 size_bytes;
    const guint8 *head; /* The first FORMAT_HEAD_BYTES, as returned by `read`. */
} DiskView;

gboolean partitions_has_boot_signature(const guint8 *head, size_t length);

/* Checks whether the partition table assumes 4096-byte sectors. */
gboolean partitions_need_4k_sectors(const DiskView *disk);

/* Returns the end offset of the last partition, or of the file system if the disk has no partition
 * table. Returns 0 if it is unknown. */
guint64 partitions_end_bytes(const DiskView *disk);
