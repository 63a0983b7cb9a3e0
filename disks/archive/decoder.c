#include "disks/archive/decoder.h"

#include "base/error.h"

enum {
    /* More than this is no signature, and may be the rest of the disk behind a broken header. */
    MAX_TRAILER_BYTES = 1024 * 1024,
};

void decoder_clear(Decoder *decoder)
{
    if (decoder->stream)
        decoder->codec->close(g_steal_pointer(&decoder->stream));
}

static gboolean fail_cut_short(const Decoder *decoder, GError **error)
{
    return fail(error, ERROR_INVALID,
                "the file's %s data is cut short; get it again from its maker",
                decoder->codec->name);
}

static gboolean fail_followed(const Decoder *decoder, const char *by, GError **error)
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
static void look_ahead(Decoder *decoder, CodecBuffers *flow)
{
    while (decoder->codec && decoder->lookahead_length && !*decoder->lookahead) {
        decoder->is_after_padding = TRUE;
        drop_lookahead(decoder, 1);
    }
    for (; flow->in_left && decoder->lookahead_length < CODEC_MAGIC_BYTES; flow->in_left--) {
        guint8 byte = *flow->in++;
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
        /* The next stream's header is there in part, or is broken. */
        if (memcmp(decoder->lookahead, previous->magic, length) == 0)
            return fail_cut_short(decoder, error);
        decoder->state = DECODER_IN_TRAILER;
        return previous->trailer == TRAILER_ANY || fail_followed(decoder, "other data", error);
    }
    /* Tools disagree on these: some join the streams, and some stop after the first. */
    if (previous && next != previous)
        return fail_followed(decoder, "a stream of another format", error);
    if (previous && decoder->is_after_padding && next->trailer != TRAILER_PADDING)
        return fail_followed(decoder, "zeros and then another stream", error);

    decoder->codec = next;
    decoder->stream = next->open();
    decoder->state = DECODER_DECODING;
    return TRUE;
}

static gboolean decode(Decoder *decoder, CodecBuffers *flow, GError **error)
{
    const char *name = decoder->codec->name;
    switch (decoder->codec->step(decoder->stream, flow)) {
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
                    "the file's %s data is corrupt; get it again from its maker", name);
    }
}

static gboolean take_step(Decoder *decoder, CodecBuffers *flow, GError **error)
{
    if (decoder->state == DECODER_DECODING)
        return decode(decoder, flow, error);
    if (decoder->state == DECODER_IN_TRAILER) {
        for (; flow->in_left; flow->in_left--)
            decoder->trailer_bytes += *flow->in++ != 0;
        return decoder->trailer_bytes <= MAX_TRAILER_BYTES ||
               fail_followed(decoder, "more than 1Mi of other data", error);
    }
    size_t length = MIN(flow->in_left, flow->out_left);
    memcpy(flow->out, flow->in, length);
    *flow = (CodecBuffers){ flow->in + length, flow->in_left - length, flow->out + length,
                            flow->out_left - length };
    return TRUE;
}

static gboolean take_lookahead(Decoder *decoder, CodecBuffers *flow, GError **error)
{
    CodecBuffers early = { decoder->lookahead, decoder->lookahead_length, flow->out,
                           flow->out_left };
    if (!take_step(decoder, &early, error))
        return FALSE;
    drop_lookahead(decoder, decoder->lookahead_length - early.in_left);
    flow->out = early.out;
    flow->out_left = early.out_left;
    return TRUE;
}

gboolean decoder_run(Decoder *decoder, CodecBuffers *flow, gboolean is_last, GError **error)
{
    do {
        if (decoder->state == DECODER_DETECTING) {
            look_ahead(decoder, flow);
            if (decoder->lookahead_length < (is_last ? 1 : CODEC_MAGIC_BYTES))
                return TRUE;
            if (!detect(decoder, error))
                return FALSE;
        }
        if (!(decoder->lookahead_length ? take_lookahead : take_step)(decoder, flow, error))
            return FALSE;
    } while (flow->out_left && (flow->in_left || decoder->lookahead_length));
    return !is_last || !flow->out_left || !decoder->stream || fail_cut_short(decoder, error);
}
