/* Writes a stream to a new sparse file, and decompresses it on the way if it is compressed. */
#pragma once

#include <gio/gio.h>

typedef struct Spool Spool;

/* Creates or replaces the file at `path`, which may grow to `max_bytes`. */
Spool *spool_new(const char *path, gint64 max_bytes, GError **error);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* ERROR_INVALID means that the stream is at fault. After any failure the spool is unusable. */
gboolean spool_write(Spool *spool, const void *bytes, size_t length, GCancellable *cancellable,
                     GError **error);
gboolean spool_write_zeros(Spool *spool, gint64 length, GCancellable *cancellable, GError **error);
gboolean spool_finish(Spool *spool, GError **error);
