#include "disks/image/ingest.h"

#include "base/error.h"
#include "base/file.h"

void ingest_drop(Ingest *ingest)
{
    g_clear_pointer(&ingest->sums, checksums_free);
    g_clear_pointer(&ingest->spool, spool_free);
    g_clear_pointer(&ingest->if_range, g_free);
    g_clear_pointer(&ingest->etag, g_free);
    g_clear_pointer(&ingest->last_modified, g_free);
}

void ingest_clear(Ingest *ingest)
{
    ingest_drop(ingest);
    g_free(ingest->path);
    typed_free(ingest->checksum);
}

gboolean ingest_begin(Ingest *ingest, gint64 total_bytes, GError **error)
{
    ingest_drop(ingest);
    ingest->progress.done = 0;
    ingest->progress.total = total_bytes;
    ingest->sums = checksums_new(ingest->checksum, error);
    ingest->spool = ingest->sums ? spool_new(ingest->path, ingest->max_bytes, error) : NULL;
    return ingest->spool != NULL;
}

gboolean ingest_write(Ingest *ingest, const void *bytes, size_t length, GCancellable *cancellable,
                      GError **error)
{
    checksums_add(ingest->sums, bytes, length);
    ingest->progress.done += (gint64)length;
    /* Padding unpacks to nothing, so the spool's limit alone would allow endless input. */
    if (spool_write(ingest->spool, bytes, length, cancellable, error) &&
        (ingest->progress.done / 2 <= ingest->max_bytes ||
         fail(error, ERROR_INVALID,
              "the file is larger than [images] max_size in the agent's configuration")))
        return TRUE;
    ingest_drop(ingest);
    return FALSE;
}

gboolean ingest_read(Ingest *ingest, int fd, gint64 total_bytes, GCancellable *cancellable,
                     GError **error)
{
    if (!ingest_begin(ingest, total_bytes, error))
        return FALSE;
    g_autofree char *chunk = g_malloc(FILE_CHUNK_BYTES);
    ssize_t length;
    while ((length = file_read_chunk(fd, chunk, cancellable, error)) > 0)
        if (!ingest_write(ingest, chunk, (size_t)length, cancellable, error))
            return FALSE;
    return length == 0 && (ingest->progress.done == total_bytes ||
                           fail(error, ERROR_FAILED,
                                "the file ended after %" G_GINT64_FORMAT
                                " bytes, but should have %" G_GINT64_FORMAT,
                                (gint64)ingest->progress.done, total_bytes));
}

char *ingest_finish(Ingest *ingest, GError **error)
{
    g_autofree char *sha256 = checksums_verify(ingest->sums, error);
    gboolean is_complete = sha256 && spool_finish(ingest->spool, error);
    ingest_drop(ingest);
    return is_complete ? g_steal_pointer(&sha256) : NULL;
}
