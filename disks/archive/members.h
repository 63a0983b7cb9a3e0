/* Lists the files that extracting a tar archive would create, and classifies each of them. */
#pragma once

#include "disks/archive/candidate.h"
#include "disks/archive/tar.h"

/* One name in the archive. If two entries have the same name, the later one wins. A hard link to an
 * entry of the same archive takes that entry's kind, size and position. */
typedef struct {
    TarEntry entry;
    FileClass file_class; /* Set only for TAR_FILE. */
} ArchiveMember;

typedef gboolean (*ArchiveMemberFilter)(const TarEntry *entry, gpointer data);

/* Returns the Members that pass `filter`, sorted by position. The filter sees every entry. */
GPtrArray *archive_members_list(const char *path, ArchiveMemberFilter filter, gpointer data,
                                GCancellable *cancellable, GError **error);

/* Returns the members that may be the disk, borrowed from `members`. Hard links count once. */
GPtrArray *archive_members_disks(const GPtrArray *members);

/* Returns the member's name, quoted for a message. */
char *archive_member_label(const ArchiveMember *member);

/* Appends the name and the type of each member other than a directory to `texts`, for a message. */
void archive_members_describe(const GPtrArray *members, GPtrArray *texts);
