#pragma once

#include "disks/format.h"

/* Which of the files in an archive or a container image could be the disk. */

#define DISK_EXTENSIONS "raw|img|qcow2|vmdk|vdi|vhdx?"

enum {
    /* bzip2 gives no output before it has a whole block, of up to 900 kB. */
    CANDIDATE_HEAD_BYTES = 1024 * 1024,
};

typedef enum {
    CANDIDATE_NO,
    CANDIDATE_ARCHIVE, /* It is opened only if there is no disk beside it. */
    CANDIDATE_DISK,
} Candidacy;

typedef struct {
    Candidacy candidacy;
    const char *description; /* As in a FileType. */
    gboolean is_evident;     /* It has a disk format's header or a boot sector. */
} Verdict;

/* `head` is the start of the file, which may be compressed. The name counts only where the content
 * has no known format or cannot be unpacked. */
Verdict candidate_judge(const char *name, const guint8 *head, size_t length, gint64 size_bytes);

/* The same for a file that is not compressed. */
gboolean candidate_judge_file(const char *name, const char *path, Verdict *verdict, GError **error);

gboolean candidate_has_disk_name(const char *name);

/* Joins the first few of some texts for a message, and counts the rest. */
char *candidate_join(const GPtrArray *texts);
