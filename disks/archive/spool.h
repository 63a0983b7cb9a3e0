#pragma once

#include <gio/gio.h>

/* Writes a stream to a new file. It decompresses what is compressed, and leaves holes for zeros. */
typedef struct Spool Spool;

/* Replaces the file, which may grow to `max_bytes`. */
Spool *spool_new(const char *path, gint64 max_bytes, GError **error);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* ERROR_INVALID means that the stream is at fault. After any failure the spool is of no use. */
gboolean spool_write(Spool *spool, const void *bytes, size_t length, GCancellable *cancellable,
                     GError **error);
gboolean spool_write_zeros(Spool *spool, gint64 length, GCancellable *cancellable, GError **error);
gboolean spool_finish(Spool *spool, GError **error);
