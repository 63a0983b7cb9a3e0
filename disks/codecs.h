#pragma once

#include <glib.h>

/* The decompressors, behind one face. libarchive's are not used: it takes a gzip stream with a bad
 * CRC, and cannot be fed. */

enum {
    CODEC_MAGIC_BYTES = 6,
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
    STEP_TOO_HUNGRY, /* It would take more than 128 MiB for its window. */
} Step;

typedef struct {
    const char *name;
    const char *magic;
    gpointer (*open)(void);
    Step (*step)(gpointer state, Flow *flow);
    void (*close)(gpointer state);
} Codec;

/* NULL if the bytes are not compressed. */
const Codec *codec_detect(const guint8 head[static CODEC_MAGIC_BYTES]);
