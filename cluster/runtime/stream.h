/* Runs the list and watch requests to the agent and the cluster on the main loop, without blocking.
 */
#pragma once

#include "cluster/runtime/remote.h"

typedef struct Streams Streams;
typedef struct Stream Stream;

/* Call this before creating any queue. The main loop then reads what has arrived before it runs the
 * queues. */
Streams *streams_new(void);
void streams_free(Streams *streams);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Streams, streams_free)

/* Takes ownership of `object`, and releases it after the caller has returned to the main loop. */
void streams_defer_unref(Streams *streams, Object *object);

typedef struct {
    /* Returns the path of the next GET. */
    char *(*begin)(gpointer data);
    /* Receives each newline-delimited JSON message of the response. */
    void (*receive)(json_t *message, gpointer data);
    /* `error` is NULL if the response was complete. Returns the delay to the next GET, in ms. */
    gint64 (*end)(const GError *error, gpointer data);
} StreamOps;

enum {
    STREAM_MAX_S = 630,
};

/* Starts sending one GET after another. The callbacks must not create or free streams. */
Stream *stream_new(Streams *streams, Remote *remote, const StreamOps *ops, gpointer data);
void stream_free(Stream *stream);
