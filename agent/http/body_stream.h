#pragma once

#include <glib.h>

enum {
    BODY_STREAM_BLOCK_BYTES = 16 * 1024,
};

/* A response's body that comes bit by bit. Each is polled again when its daemon's pump timer fires.
 */
typedef struct {
    /* Whether `read` would return something other than 0. */
    gboolean (*is_ready)(gpointer data);
    /* Returns 0 if there is nothing now, and -1 after the last byte. */
    gssize (*read)(gpointer data, char *buffer, size_t size);
    /* The client has left, its time is up, or the agent stops: `read` must soon return -1. */
    void (*end)(gpointer data);
    GDestroyNotify free;
} BodyStreamOps;

typedef struct {
    const BodyStreamOps *type;
    gpointer data;
} BodyStream;

/* For a `read`: copies what comes after `sent`, and moves that on. -1 if there is no more. */
gssize body_stream_send(const GString *text, size_t *sent, char *buffer, size_t size);

/* A piece of a flow. Equal ones share their memory, so that many clients who stall on one large
 * object cost little. Zeroed, it is sent. */
typedef struct {
    char *text;
    size_t sent;
} Chunk;

void chunk_set(Chunk *passage, const char *text);
void chunk_clear(Chunk *passage);
gboolean chunk_is_sent(const Chunk *passage);

/* As body_stream_send. */
gssize chunk_send(Chunk *passage, char *buffer, size_t size);
