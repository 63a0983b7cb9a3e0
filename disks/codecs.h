/* A common interface to the gzip, xz, zstd and bzip2 decompressors. libarchive is not used for
 * these: it accepts a gzip stream with a bad CRC, and input cannot be pushed to it. */
#pragma once

#include <glib.h>

enum {
    CODEC_MAGIC_BYTES = 10,
};

/* Codec.step advances both pointers and reduces both counts. */
typedef struct {
    const guint8 *in;
    size_t in_left;
    guint8 *out;
    size_t out_left;
} CodecBuffers;

typedef enum {
    CODEC_MORE,
    CODEC_END, /* The end of one stream. Another may follow. */
    CODEC_CORRUPT,
    CODEC_MEMORY_LIMIT, /* The stream's window is larger than 128 MiB. */
    CODEC_UNSUPPORTED,  /* The stream needs a filter or a dictionary that this host lacks. */
} CodecResult;

/* What the format's standard tool accepts after a stream, besides another stream. */
typedef enum {
    TRAILER_NONE,
    TRAILER_PADDING, /* Zeros, after which another stream may follow. */
    TRAILER_ANY,     /* Any bytes, such as a signature. No stream follows them. */
} CodecTrailer;

typedef struct {
    const char *name;
    const char *magic;
    CodecTrailer trailer;
    gpointer (*open)(void);
    CodecResult (*step)(gpointer state, CodecBuffers *buffers);
    void (*close)(gpointer state);
} Codec;

/* Returns the codec whose magic number starts `head`, or NULL if the data is not compressed. */
const Codec *codec_detect(const guint8 *head, size_t length);
