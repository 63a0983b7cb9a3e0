/* The interface for HTTP response bodies that are produced incrementally. */
#pragma once

#include <glib.h>

enum {
    BODY_STREAM_BLOCK_BYTES = 16 * 1024,
};

/* A stream with nothing to send is polled again when its HttpDaemon's `pump` timer fires. */
typedef struct {
    /* Checks whether `read` would return something other than 0. */
    gboolean (*is_ready)(gpointer data);
    /* Returns the number of bytes, 0 if none are available yet, or -1 after the last byte. */
    gssize (*read)(gpointer data, char *buffer, size_t size);
    /* Called on a disconnect, a timeout or the agent's shutdown. `read` must soon return -1. */
    void (*end)(gpointer data);
    GDestroyNotify free;
} BodyStreamOps;

typedef struct {
    const BodyStreamOps *ops;
    gpointer data;
} BodyStream;

/* For `read`: copies `text` from offset `sent`, and advances `sent`. Returns -1 at the end. */
gssize body_stream_send(const GString *text, size_t *sent, char *buffer, size_t size);

/* A piece of a body. Equal chunks share memory, so many clients that stall on the same large object
 * cost little. A zeroed Chunk counts as sent. */
typedef struct {
    char *text;
    size_t sent;
} Chunk;

void chunk_set(Chunk *chunk, const char *text);
void chunk_clear(Chunk *chunk);
gboolean chunk_is_sent(const Chunk *chunk);

/* Like body_stream_send. */
gssize chunk_send(Chunk *chunk, char *buffer, size_t size);
