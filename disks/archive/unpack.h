/* Unpacks a fetched file in place: decompresses it, and extracts the disk from tar archives. */
#pragma once

#include "disks/archive/members.h"

typedef struct {
    const char *path;
    gint64 max_bytes;
    GCancellable *cancellable;
    /* The content id, initially the SHA-256 of the source. Files with the same id are assumed to be
     * identical, so every choice that affects the resulting disk is hashed into it. */
    char *id;
} Unpacking;

void unpacking_clear(Unpacking *unpacking);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unpacking, unpacking_clear)

/* Hashes `choice` into the id. */
void unpack_extend_id(Unpacking *unpacking, const char *choice);

/* Removes every layer of compression, and sets `format` to that of the result. */
gboolean unpack_compression(Unpacking *unpacking, Format *format, GError **error);

/* Replaces the tar archive with `member`. `is_layer` means that it is a containerDisk layer. */
gboolean unpack_member(Unpacking *unpacking, const ArchiveMember *member, gboolean is_layer,
                       GError **error);

/* Unpacks until a disk remains. Fails with ERROR_INVALID if there is no disk, or more than one. */
gboolean unpack_disk(Unpacking *unpacking, Format *format, GError **error);
