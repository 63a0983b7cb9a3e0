#include "disks/image/ingest.h"

#include "base/error.h"
#include "base/file.h"

void intake_drop(Intake *intake)
{
    g_clear_pointer(&intake->sums, sums_free);
    g_clear_pointer(&intake->spool, spool_free);
    g_clear_pointer(&intake->version, g_free);
    g_clear_pointer(&intake->etag, g_free);
    g_clear_pointer(&intake->last_modified, g_free);
}

void intake_clear(Intake *intake)
{
    intake_drop(intake);
    g_free(intake->path);
    json_decref(intake->checksum);
}

gboolean intake_begin(Intake *intake, gint64 total_bytes, GError **error)
{
    intake_drop(intake);
    intake->progress.done = 0;
    intake->progress.total = total_bytes;
    intake->sums = sums_new(intake->checksum, error);
    intake->spool = intake->sums ? spool_new(intake->path, intake->most_bytes, error) : NULL;
    return intake->spool != NULL;
}

gboolean intake_write(Intake *intake, const void *bytes, size_t length, GCancellable *cancellable,
                      GError **error)
{
    sums_add(intake->sums, bytes, length);
    intake->progress.done += (gint64)length;
    /* Padding unpacks to nothing, so the spool's limit alone would let it go on for ever. */
    if (spool_write(intake->spool, bytes, length, cancellable, error) &&
        (intake->progress.done / 2 <= intake->most_bytes ||
         fail(error, ERROR_INVALID,
              "the file is larger than [images] max_size in the agent's configuration")))
        return TRUE;
    intake_drop(intake);
    return FALSE;
}

gboolean intake_read(Intake *intake, int fd, gint64 total_bytes, GCancellable *cancellable,
                     GError **error)
{
    if (!intake_begin(intake, total_bytes, error))
        return FALSE;
    g_autofree char *chunk = g_malloc(FILE_CHUNK_BYTES);
    ssize_t length;
    while ((length = file_read_chunk(fd, chunk, cancellable, error)) > 0)
        if (!intake_write(intake, chunk, (size_t)length, cancellable, error))
            return FALSE;
    return length == 0 && (intake->progress.done == total_bytes ||
                           fail(error, ERROR_FAILED,
                                "the file ended after %" G_GINT64_FORMAT
                                " bytes, and was to have %" G_GINT64_FORMAT,
                                (gint64)intake->progress.done, total_bytes));
}

char *intake_finish(Intake *intake, GError **error)
{
    g_autofree char *sha256 = sums_verify(intake->sums, error);
    gboolean is_whole = sha256 && spool_finish(intake->spool, error);
    intake_drop(intake);
    return is_whole ? g_steal_pointer(&sha256) : NULL;
}
