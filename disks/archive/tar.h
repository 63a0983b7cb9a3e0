#pragma once

#include "disks/archive/spool.h"

/* Reads a tar archive of any dialect from its start. Damage gives ERROR_INVALID. */
typedef struct Tar Tar;

typedef enum {
    TAR_FILE,
    TAR_DIRECTORY,
    TAR_HARD_LINK,
    TAR_SYMLINK,
    TAR_SPECIAL,
} TarKind;

/* Names are canonical and start with a slash. They never become paths on the host. */
typedef struct {
    gint64 position; /* Among the entries, from 0. */
    TarKind kind;
    char *name;
    char *target; /* Of a link. */
    gint64 size_bytes;
} TarEntry;

Tar *tar_open(const char *path, GCancellable *cancellable, GError **error);
void tar_close(Tar *tar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tar, tar_close)

/* The entry lasts until the next call, and is NULL at the end of the archive. */
gboolean tar_next(Tar *tar, const TarEntry **entry, GError **error);

/* Reads the first bytes of the current file. `length` is at most its size. */
gboolean tar_read_head(Tar *tar, guint8 *head, size_t length, GError **error);

/* Spools the current file, and finishes the spool. */
gboolean tar_extract(Tar *tar, Spool *spool, gboolean *ends_in_hole, GError **error);
