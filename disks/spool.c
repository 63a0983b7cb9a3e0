#include "disks/spool.h"

#include <fcntl.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/codecs.h"
#include "disks/folder.h"

enum {
    BLOCK_BYTES = 4096,
    BUFFER_BYTES = 256 * BLOCK_BYTES,
};

struct Spool {
    char *folder;
    int fd;
    gint64 most_bytes;
    gint64 written_bytes;

    guint8 head[CODEC_MAGIC_BYTES];
    size_t head_length;
    const Codec *codec;
    gpointer stream; /* NULL between two of them. */

    size_t buffered;
    guint8 buffer[BUFFER_BYTES];
};

Spool *spool_new(const char *path, gint64 most_bytes, GError **error)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        fail_errno(error, "cannot create %s", path);
        return NULL;
    }
    Spool *spool = g_new0(Spool, 1);
    spool->folder = g_path_get_dirname(path);
    spool->fd = fd;
    spool->most_bytes = most_bytes;
    return spool;
}

void spool_free(Spool *spool)
{
    if (spool->stream)
        spool->codec->close(spool->stream);
    close(spool->fd);
    g_free(spool->folder);
    g_free(spool);
}

/* The end of the blocks from `at` that are all zero, or of those that are not. */
static size_t end_of_run(const Spool *spool, size_t at, gboolean zero)
{
    static const char zeros[BLOCK_BYTES];
    while (at < spool->buffered) {
        size_t block = MIN(spool->buffered - at, BLOCK_BYTES);
        if ((memcmp(spool->buffer + at, zeros, block) == 0) != zero)
            break;
        at += block;
    }
    return at;
}

static gboolean empty_buffer(Spool *spool, GError **error)
{
    gint64 start = spool->written_bytes;
    if (start + (gint64)spool->buffered > spool->most_bytes) {
        g_autofree char *most = quantity_format(spool->most_bytes);
        return fail(error, ERROR_INVALID,
                    "the image unpacks to more than %s, which is [images] max_size in the agent's "
                    "configuration",
                    most);
    }

    for (size_t at = 0; (at = end_of_run(spool, at, TRUE)) < spool->buffered;) {
        ssize_t done = pwrite(spool->fd, spool->buffer + at, end_of_run(spool, at, FALSE) - at,
                              start + (gint64)at);
        if (done < 0)
            return fail_errno(error, "cannot write the image");
        at += (size_t)done;
    }
    /* The disk then works while more arrives, and the last flush has little left to do. */
    sync_file_range(spool->fd, start, (off_t)spool->buffered, SYNC_FILE_RANGE_WRITE);
    spool->written_bytes += (gint64)spool->buffered;
    spool->buffered = 0;
    return folder_require_room(spool->folder, 0, error);
}

static gboolean take_step(Spool *spool, Flow *flow, GError **error)
{
    const Codec *codec = spool->codec;
    if (!codec) {
        size_t length = MIN(flow->in_left, flow->out_left);
        memcpy(flow->out, flow->in, length);
        *flow = (Flow){ flow->in + length, flow->in_left - length, NULL, flow->out_left - length };
        return TRUE;
    }

    /* Zeros may pad one stream from the next. */
    for (; !spool->stream && flow->in_left && !*flow->in; flow->in_left--)
        flow->in++;
    if (!spool->stream && !flow->in_left)
        return TRUE;
    if (!spool->stream)
        spool->stream = codec->open();

    Step step = codec->step(spool->stream, flow);
    if (step == STEP_END)
        codec->close(g_steal_pointer(&spool->stream));
    if (step == STEP_TOO_HUNGRY)
        return fail(error, ERROR_INVALID,
                    "the file's %s window is over 128Mi; compress it with a smaller one",
                    codec->name);
    return step != STEP_CORRUPT ||
           fail(error, ERROR_INVALID, "the file's %s data is corrupt; get it again from its maker",
                codec->name);
}

static gboolean feed(Spool *spool, const guint8 *bytes, size_t length, GCancellable *cancellable,
                     GError **error)
{
    Flow flow = { bytes, length };
    do {
        flow.out = spool->buffer + spool->buffered;
        flow.out_left = BUFFER_BYTES - spool->buffered;
        if (g_cancellable_set_error_if_cancelled(cancellable, error) ||
            !take_step(spool, &flow, error))
            return FALSE;
        spool->buffered = BUFFER_BYTES - flow.out_left;
        if (!flow.out_left && !empty_buffer(spool, error))
            return FALSE;
    } while (flow.in_left || !flow.out_left);
    return TRUE;
}

gboolean spool_write(Spool *spool, const void *bytes, size_t length, GCancellable *cancellable,
                     GError **error)
{
    size_t early = MIN(length, sizeof spool->head - spool->head_length);
    memcpy(spool->head + spool->head_length, bytes, early);
    spool->head_length += early;
    if (early && spool->head_length == sizeof spool->head) {
        spool->codec = codec_detect(spool->head);
        if (!feed(spool, spool->head, sizeof spool->head, cancellable, error))
            return FALSE;
    }
    return early == length ||
           feed(spool, (const guint8 *)bytes + early, length - early, cancellable, error);
}

gboolean spool_finish(Spool *spool, GError **error)
{
    if (spool->stream)
        return fail(error, ERROR_INVALID,
                    "the file's %s data is cut short; get it again from its maker",
                    spool->codec->name);
    return (spool->head_length == sizeof spool->head ||
            feed(spool, spool->head, spool->head_length, NULL, error)) &&
           empty_buffer(spool, error) &&
           (ftruncate(spool->fd, spool->written_bytes) == 0 ||
            fail_errno(error, "cannot write the image"));
}
