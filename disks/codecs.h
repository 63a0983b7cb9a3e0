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
} Flow;

typedef enum {
    STEP_MORE,
    STEP_END, /* Of one stream. Another may follow. */
    STEP_CORRUPT,
    STEP_TOO_HUNGRY,  /* It would take more than 128 MiB for its window. */
    STEP_UNSUPPORTED, /* It needs a filter or a dictionary that this host lacks. */
} Step;

/* What the format's own tool accepts after a stream, other than the next stream. */
typedef enum {
    SEQUEL_NONE,
    SEQUEL_PADDING, /* Zeros, after which another stream may follow. */
    SEQUEL_TRAILER, /* Anything, such as a signature. It ends the data. */
} Sequel;

typedef struct {
    const char *name;
    const char *magic;
    Sequel sequel;
    gpointer (*open)(void);
    Step (*step)(gpointer state, Flow *flow);
    void (*close)(gpointer state);
} Codec;

/* NULL if the bytes are not compressed. */
const Codec *codec_detect(const guint8 *head, size_t length);
