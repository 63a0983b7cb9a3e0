/* Decides which files in an archive or a container image could be the disk. */
#pragma once

#include "disks/format.h"

#define DISK_EXTENSIONS "raw|img|qcow2|vmdk|vdi|vhdx?"

enum {
    /* bzip2 gives no output before it has a whole block, of up to 900 kB. */
    CANDIDATE_HEAD_BYTES = 1024 * 1024,
    /* For a file with no disk extension. It rules out a detached signature of one sector. */
    MIN_UNNAMED_DISK_BYTES = 64 * 1024,
};

typedef struct {
    gboolean may_be_disk;      /* Also TRUE for an archive that may contain a disk. */
    const char *description;   /* As in a FileType. */
    gboolean is_definite_disk; /* It has a disk format's header or a boot sector. */
    Format format;             /* The format after decompression. */
} FileClass;

/* Classifies a file by its first bytes, `head`, which may be compressed. The name matters only if
 * the content has no known format or cannot be unpacked. */
FileClass candidate_classify(const char *name, const guint8 *head, size_t length,
                             gint64 size_bytes);

/* Like candidate_classify, for an uncompressed file at `path`. */
gboolean candidate_classify_file(const char *name, const char *path, FileClass *file_class,
                                 GError **error);

gboolean candidate_has_disk_name(const char *name);

/* Joins the first few strings for a message, and appends the number of the remaining ones. */
char *candidate_join(const GPtrArray *texts);
