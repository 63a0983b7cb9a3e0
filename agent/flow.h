#pragma once

#include <glib.h>

/* A response's body that comes bit by bit. After server_notify_watchers, each is asked again. */
typedef struct {
    /* Whether `read` would return something other than 0. */
    gboolean (*is_ready)(gpointer data);
    /* Returns 0 if there is nothing now, and -1 after the last byte. */
    gssize (*read)(gpointer data, char *buffer, size_t size);
    /* The client has left, its time is up, or the agent stops: `read` must soon return -1. */
    void (*end)(gpointer data);
    GDestroyNotify free;
} FlowType;

typedef struct {
    const FlowType *type;
    gpointer data;
} Flow;
