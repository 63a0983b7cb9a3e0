#include "disks/archive/decoder.h"

#include "base/error.h"

enum {
    /* A longer trailer is no signature, and may be the rest of the disk after a broken header. */
    MAX_TRAILER_BYTES = 1024 * 1024,
};

void decoder_clear(Decoder *decoder)
{
    if (decoder->stream)
        decoder->codec->close(g_steal_pointer(&decoder->stream));
}

static gboolean fail_truncated(const Decoder *decoder, GError **error)
{
    return fail(error, ERROR_INVALID,
                "the file's %s data is cut short; get it again from its publisher",
                decoder->codec->name);
}

static gboolean fail_trailing_data(const Decoder *decoder, const char *by, GError **error)
{
    return fail(error, ERROR_INVALID,
                "the file's %s stream is followed by %s; unpack it yourself, and import the disk",
                decoder->codec->name, by);
}

static void drop_lookahead(Decoder *decoder, size_t length)
{
    decoder->lookahead_length -= length;
    memmove(decoder->lookahead, decoder->lookahead + length, decoder->lookahead_length);
}

/* Skips the zeros after a stream, and collects enough of what follows to recognize it. */
static void look_ahead(Decoder *decoder, CodecBuffers *buffers)
{
    while (decoder->codec && decoder->lookahead_length && !*decoder->lookahead) {
        decoder->is_after_padding = TRUE;
        drop_lookahead(decoder, 1);
    }
    for (; buffers->in_left && decoder->lookahead_length < CODEC_MAGIC_BYTES; buffers->in_left--) {
        guint8 byte = *buffers->in++;
        if (byte || decoder->lookahead_length || !decoder->codec)
            decoder->lookahead[decoder->lookahead_length++] = byte;
        else
            decoder->is_after_padding = TRUE;
    }
}

static gboolean detect(Decoder *decoder, GError **error)
{
    const Codec *previous = decoder->codec;
    const Codec *next = codec_detect(decoder->lookahead, decoder->lookahead_length);
    if (!previous && !next) {
        decoder->state = DECODER_COPYING;
        return TRUE;
    }
    if (!next) {
        size_t length = MIN(decoder->lookahead_length, strlen(previous->magic));
        /* The next stream's header is incomplete or broken. */
        if (memcmp(decoder->lookahead, previous->magic, length) == 0)
            return fail_truncated(decoder, error);
        decoder->state = DECODER_IN_TRAILER;
        return previous->trailer == TRAILER_ANY || fail_trailing_data(decoder, "other data", error);
    }
    /* Tools disagree on these cases: some join the streams, and some stop after the first. */
    if (previous && next != previous)
        return fail_trailing_data(decoder, "a stream of another format", error);
    if (previous && decoder->is_after_padding && next->trailer != TRAILER_PADDING)
        return fail_trailing_data(decoder, "zeros and then another stream", error);

    decoder->codec = next;
    decoder->stream = next->open();
    decoder->state = DECODER_DECODING;
    return TRUE;
}

static gboolean decode(Decoder *decoder, CodecBuffers *buffers, GError **error)
{
    const char *name = decoder->codec->name;
    switch (decoder->codec->step(decoder->stream, buffers)) {
    case CODEC_MORE:
        return TRUE;
    case CODEC_END:
        decoder_clear(decoder);
        decoder->state = DECODER_DETECTING;
        return TRUE;
    case CODEC_MEMORY_LIMIT:
        return fail(error, ERROR_INVALID,
                    "the file's %s window is over 128Mi; compress it with a smaller one", name);
    case CODEC_UNSUPPORTED:
        return fail(error, ERROR_INVALID,
                    "the file's %s data needs a filter or a dictionary that this host lacks; "
                    "compress it with the default options",
                    name);
    default:
        return fail(error, ERROR_INVALID,
                    "the file's %s data is corrupt; get it again from its publisher", name);
    }
}

static gboolean process(Decoder *decoder, CodecBuffers *buffers, GError **error)
{
    if (decoder->state == DECODER_DECODING)
        return decode(decoder, buffers, error);
    if (decoder->state == DECODER_IN_TRAILER) {
        for (; buffers->in_left; buffers->in_left--)
            decoder->trailer_bytes += *buffers->in++ != 0;
        return decoder->trailer_bytes <= MAX_TRAILER_BYTES ||
               fail_trailing_data(decoder, "more than 1Mi of other data", error);
    }
    size_t length = MIN(buffers->in_left, buffers->out_left);
    memcpy(buffers->out, buffers->in, length);
    *buffers = (CodecBuffers){ buffers->in + length, buffers->in_left - length,
                               buffers->out + length, buffers->out_left - length };
    return TRUE;
}

static gboolean process_lookahead(Decoder *decoder, CodecBuffers *buffers, GError **error)
{
    CodecBuffers buffered = { decoder->lookahead, decoder->lookahead_length, buffers->out,
                              buffers->out_left };
    if (!process(decoder, &buffered, error))
        return FALSE;
    drop_lookahead(decoder, decoder->lookahead_length - buffered.in_left);
    buffers->out = buffered.out;
    buffers->out_left = buffered.out_left;
    return TRUE;
}

gboolean decoder_run(Decoder *decoder, CodecBuffers *buffers, gboolean is_last, GError **error)
{
    do {
        if (decoder->state == DECODER_DETECTING) {
            look_ahead(decoder, buffers);
            if (decoder->lookahead_length < (is_last ? 1 : CODEC_MAGIC_BYTES))
                return TRUE;
            if (!detect(decoder, error))
                return FALSE;
        }
        if (!(decoder->lookahead_length ? process_lookahead : process)(decoder, buffers, error))
            return FALSE;
    } while (buffers->out_left && (buffers->in_left || decoder->lookahead_length));
    return !is_last || !buffers->out_left || !decoder->stream || fail_truncated(decoder, error);
}
