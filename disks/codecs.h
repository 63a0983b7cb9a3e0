#pragma once

#include <glib.h>

/* The decompressors, behind one face. libarchive's are not used: it takes a gzip stream with a bad
 * CRC, and cannot be fed. */

enum {
    CODEC_MAGIC_BYTES = 10,
};

/* A step moves both pointers on, and lowers both counts. */
typedef struct {
    const guint8 *in;
    size_t in_left;
    guint8 *out;
    size_t out_left;
} CodecBuffers;

typedef enum {
    CODEC_MORE,
    CODEC_END, /* Of one stream. Another may follow. */
    CODEC_CORRUPT,
    CODEC_MEMORY_LIMIT, /* It would take more than 128 MiB for its window. */
    CODEC_UNSUPPORTED,  /* It needs a filter or a dictionary that this host lacks. */
} CodecResult;

/* What the format's own tool accepts after a stream, other than the next stream. */
typedef enum {
    TRAILER_NONE,
    TRAILER_PADDING, /* Zeros, after which another stream may follow. */
    TRAILER_ANY,     /* Anything, such as a signature. It ends the data. */
} CodecTrailer;

typedef struct {
    const char *name;
    const char *magic;
    CodecTrailer trailer;
    gpointer (*open)(void);
    CodecResult (*step)(gpointer state, CodecBuffers *flow);
    void (*close)(gpointer state);
} Codec;

/* NULL if the bytes are not compressed. */
const Codec *codec_detect(const guint8 *head, size_t length);
