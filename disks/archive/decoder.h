/* Removes one layer of compression from a stream, or copies an uncompressed stream. Concatenated
 * streams, padding and trailers are handled as by the format's standard tool. */
#pragma once

#include "disks/codecs.h"

typedef enum {
    DECODER_DETECTING, /* At the start, and after each compressed stream. */
    DECODER_COPYING,
    DECODER_DECODING,
    DECODER_IN_TRAILER,
} DecoderState;

/* Initialize it with zeros. */
typedef struct {
    DecoderState state;
    const Codec *codec;
    gpointer stream;
    guint8 lookahead[CODEC_MAGIC_BYTES];
    size_t lookahead_length;
    gboolean is_after_padding;
    size_t trailer_bytes;
} Decoder;

/* Runs until the input is consumed or the output is full. `is_last` means that the file ends with
 * this input. Fails with ERROR_INVALID. */
gboolean decoder_run(Decoder *decoder, CodecBuffers *buffers, gboolean is_last, GError **error);

void decoder_clear(Decoder *decoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decoder, decoder_clear)
