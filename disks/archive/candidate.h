#pragma once

#include "disks/format.h"

/* Which of the files in an archive or a container image could be the disk. */

#define DISK_EXTENSIONS "raw|img|qcow2|vmdk|vdi|vhdx?"

enum {
    /* bzip2 gives no output before it has a whole block, of up to 900 kB. */
    CANDIDATE_HEAD_BYTES = 1024 * 1024,
    /* A binary signature can be exactly one sector long. */
    MIN_UNNAMED_DISK_BYTES = 64 * 1024,
};

typedef struct {
    gboolean may_be_disk;    /* Also an archive that may hold one. */
    const char *description; /* As in a FileType. */
    gboolean is_evident;     /* It has a disk format's header or a boot sector. */
    Format format;           /* Beneath any compression. */
} FileClass;

/* `head` is the start of the file, which may be compressed. The name counts only where the content
 * has no known format or cannot be unpacked. */
FileClass candidate_classify(const char *name, const guint8 *head, size_t length,
                             gint64 size_bytes);

/* The same for a file that is not compressed. */
gboolean candidate_classify_file(const char *name, const char *path, FileClass *verdict,
                                 GError **error);

gboolean candidate_has_disk_name(const char *name);

/* Joins the first few of some texts for a message, and counts the rest. */
char *candidate_join(const GPtrArray *texts);
