#pragma once

#include "disks/archive/members.h"

/* Replaces a fetched file with what it holds. */
typedef struct {
    const char *path;
    gint64 max_bytes;
    GCancellable *cancellable;
    /* The content's id: at first the SHA-256 of the source. It changes with each choice on which
     * the disk depends, since files with one id are taken to be the same. */
    char *id;
} Unpacking;

void unpacking_clear(Unpacking *unpacking);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unpacking, unpacking_clear)

void unpack_extend_id(Unpacking *unpacking, const char *choice);

/* Takes off every layer of compression. */
gboolean unpack_compression(Unpacking *unpacking, Format *format, GError **error);

/* The file is a tar archive, which `is_layer` if it is a layer of a containerDisk. */
gboolean unpack_member(Unpacking *unpacking, const Member *member, gboolean is_layer,
                       GError **error);

/* Unpacks until a disk is left. ERROR_INVALID if there is none, or more than one. */
gboolean unpack_disk(Unpacking *unpacking, Format *format, GError **error);
