#pragma once

#include <glib.h>

/* A disk as its guest would read it. */
typedef struct {
    /* Fills the whole buffer, with zeros for what lies beyond the end or cannot be read. */
    void (*read)(gpointer data, guint64 offset, guint8 *buffer, size_t length);
    gpointer data;
    guint64 size_bytes;
    const guint8 *head; /* Its first FORMAT_HEAD_BYTES, as `read` gives them. */
} DiskView;

gboolean partitions_has_boot_signature(const guint8 *head, size_t length);

/* Whether the partition table counts in sectors of 4096 bytes. */
gboolean partitions_need_4k_sectors(const DiskView *disk);

/* Where the last partition ends, or the file system of a disk without a table. 0 if unknown. */
guint64 partitions_end_bytes(const DiskView *disk);
