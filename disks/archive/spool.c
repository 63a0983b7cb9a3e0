#include "disks/archive/spool.h"

#include <fcntl.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/archive/decoder.h"
#include "disks/dir.h"

enum {
    BLOCK_BYTES = 4096,
    BUFFER_BYTES = 256 * BLOCK_BYTES,
};

struct Spool {
    char *dir;
    int fd;
    gint64 max_bytes;
    gint64 written_bytes;
    Decoder decoder;

    size_t buffered;
    guint8 buffer[BUFFER_BYTES];
};

static const guint8 zeros[BLOCK_BYTES];

Spool *spool_new(const char *path, gint64 max_bytes, GError **error)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        fail_errno(error, "cannot create %s", path);
        return NULL;
    }
    Spool *spool = g_new0(Spool, 1);
    spool->dir = g_path_get_dirname(path);
    spool->fd = fd;
    spool->max_bytes = max_bytes;
    return spool;
}

void spool_free(Spool *spool)
{
    decoder_clear(&spool->decoder);
    close(spool->fd);
    g_free(spool->dir);
    g_free(spool);
}

/* Returns the end of the run of zero blocks, or of non-zero blocks, that starts at `at`. */
static size_t end_of_run(const Spool *spool, size_t at, gboolean zero)
{
    while (at < spool->buffered) {
        size_t block = MIN(spool->buffered - at, BLOCK_BYTES);
        if ((memcmp(spool->buffer + at, zeros, block) == 0) != zero)
            break;
        at += block;
    }
    return at;
}

static gboolean check_fits(const Spool *spool, gint64 more_bytes, GError **error)
{
    if (more_bytes <= spool->max_bytes - spool->written_bytes)
        return TRUE;
    g_autofree char *limit = quantity_format(spool->max_bytes);
    return fail(error, ERROR_INVALID,
                "the image unpacks to more than %s, which is [images] max_size in the agent's "
                "configuration",
                limit);
}

static gboolean flush_buffer(Spool *spool, GError **error)
{
    gint64 start = spool->written_bytes;
    if (!check_fits(spool, (gint64)spool->buffered, error))
        return FALSE;

    for (size_t at = 0; (at = end_of_run(spool, at, TRUE)) < spool->buffered;) {
        ssize_t done = pwrite(spool->fd, spool->buffer + at, end_of_run(spool, at, FALSE) - at,
                              start + (gint64)at);
        if (done < 0)
            return fail_errno(error, "cannot write the image");
        at += (size_t)done;
    }
    /* Start writeback while more data arrives, to keep the final flush short. */
    sync_file_range(spool->fd, start, (off_t)spool->buffered, SYNC_FILE_RANGE_WRITE);
    spool->written_bytes += (gint64)spool->buffered;
    spool->buffered = 0;
    return dir_require_free_space(spool->dir, 0, error);
}

static gboolean decode_and_write(Spool *spool, CodecBuffers buffers, gboolean is_last,
                                 GCancellable *cancellable, GError **error)
{
    do {
        buffers.out = spool->buffer + spool->buffered;
        buffers.out_left = BUFFER_BYTES - spool->buffered;
        if (g_cancellable_set_error_if_cancelled(cancellable, error) ||
            !decoder_run(&spool->decoder, &buffers, is_last, error))
            return FALSE;
        spool->buffered = BUFFER_BYTES - buffers.out_left;
        if (!buffers.out_left && !flush_buffer(spool, error))
            return FALSE;
    } while (!buffers.out_left);
    return TRUE;
}

gboolean spool_write(Spool *spool, const void *bytes, size_t length, GCancellable *cancellable,
                     GError **error)
{
    return decode_and_write(spool, (CodecBuffers){ bytes, length }, FALSE, cancellable, error);
}

gboolean spool_write_zeros(Spool *spool, gint64 length, GCancellable *cancellable, GError **error)
{
    if (!check_fits(spool, length, error))
        return FALSE;
    while (length > 0) {
        gint64 step = MIN(length, (gint64)(BLOCK_BYTES - spool->buffered % BLOCK_BYTES));
        if (spool->decoder.state == DECODER_COPYING && step == BLOCK_BYTES) {
            if (spool->buffered && !flush_buffer(spool, error))
                return FALSE;
            step = length - length % BLOCK_BYTES;
            spool->written_bytes += step;
        } else if (!spool_write(spool, zeros, (size_t)step, cancellable, error)) {
            return FALSE;
        }
        length -= step;
    }
    return TRUE;
}

gboolean spool_finish(Spool *spool, GError **error)
{
    return decode_and_write(spool, (CodecBuffers){ zeros, 0 }, TRUE, NULL, error) &&
           flush_buffer(spool, error) &&
           (ftruncate(spool->fd, spool->written_bytes) == 0 ||
            fail_errno(error, "cannot write the image"));
}
