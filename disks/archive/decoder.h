#pragma once

#include "disks/codecs.h"

typedef enum {
    DECODER_DETECTING, /* At the start, and after each compressed stream. */
    DECODER_COPYING,
    DECODER_DECODING,
    DECODER_IN_TRAILER,
} DecoderState;

/* Takes one layer of compression off a file, or passes on a file that has none. It treats joined
 * streams, padding and trailers as the format's own tool does. It starts zeroed. */
typedef struct {
    DecoderState state;
    const Codec *codec;
    gpointer stream;
    guint8 lookahead[CODEC_MAGIC_BYTES];
    size_t lookahead_length;
    gboolean is_after_padding;
    size_t trailer_bytes;
} Decoder;

/* Runs until the input is used up or the output is full. `is_last` says that the file ends with
 * this input. A failure is ERROR_INVALID. */
gboolean decoder_run(Decoder *decoder, CodecBuffers *flow, gboolean is_last, GError **error);

void decoder_clear(Decoder *decoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decoder, decoder_clear)
