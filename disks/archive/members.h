#pragma once

#include "disks/archive/candidate.h"
#include "disks/archive/tar.h"

/* What extracting a tar archive would leave under one name: of two entries, the later. A hard link
 * to an entry of the same archive is that file, with its position. */
typedef struct {
    TarEntry entry;
    FileClass verdict; /* For a file. */
} Member;

typedef gboolean (*MemberFilter)(const TarEntry *entry, gpointer data);

/* The members that pass the filter, by position. The filter sees every entry. */
GPtrArray *members_list(const char *path, MemberFilter filter, gpointer data,
                        GCancellable *cancellable, GError **error);

/* Those that may be the disk, borrowed, with one name for each file. */
GPtrArray *members_disks(const GPtrArray *members);

/* Its name for a message. */
char *member_label(const Member *member);

/* Appends the name and the type of each file, for a message. */
void members_describe(const GPtrArray *members, GPtrArray *texts);
