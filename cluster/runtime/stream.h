#pragma once

#include "cluster/runtime/remote.h"

/* The long requests of both APIs, which one thread serves without blocking. */
typedef struct Streams Streams;
typedef struct Stream Stream;

Streams *streams_new(void);
void streams_free(Streams *streams);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Streams, streams_free)

/* Waits for news, or until `fd` can be read, or until the monotonic time; then calls the owners. */
void streams_serve(Streams *streams, int fd, gint64 until_us);

/* Takes over `value`, and keeps it until the next streams_serve. */
void streams_keep(Streams *streams, json_t *value);

typedef struct {
    /* Returns the path of the next GET. */
    char *(*begin)(gpointer data);
    /* Each JSON text of the answer, which are a line apart. */
    void (*hear)(json_t *message, gpointer data);
    /* `error` is NULL if the answer came whole. Returns the milliseconds until the next begins. */
    gint64 (*end)(const GError *error, gpointer data);
} StreamOwner;

enum {
    STREAM_MAX_S = 630,
};

/* One request after another. The owner's calls may not make or free a stream. */
Stream *stream_new(Streams *streams, Remote *remote, const StreamOwner *owner, gpointer data);
void stream_free(Stream *stream);
