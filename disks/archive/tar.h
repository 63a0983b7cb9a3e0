/* Reads a tar archive of any dialect sequentially. A damaged archive fails with ERROR_INVALID. */
#pragma once

#include "disks/archive/spool.h"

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
    gint64 position; /* The entry's index in the archive, from 0. */
    TarKind kind;
    char *name;
    char *target; /* NULL unless the entry is a link. */
    gint64 size_bytes;
} TarEntry;

Tar *tar_open(const char *path, GCancellable *cancellable, GError **error);
void tar_close(Tar *tar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tar, tar_close)

/* Reads the next entry, which is valid until the next call, and NULL at the end of the archive. */
gboolean tar_next(Tar *tar, const TarEntry **entry, GError **error);

/* Reads the first bytes of the current file. `length` is at most its size. */
gboolean tar_read_head(Tar *tar, guint8 *head, size_t length, GError **error);

/* Writes the current file to `spool`, and calls spool_finish. */
gboolean tar_extract(Tar *tar, Spool *spool, gboolean *ends_in_hole, GError **error);
