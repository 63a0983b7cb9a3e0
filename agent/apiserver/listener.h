/* Creates the agent's listening Unix socket, or inherits it from systemd. */
#pragma once

#include <glib.h>

/* Returns a socket that listens at `path`, or -1. Replaces a stale socket file. Any user may
 * connect, because access depends on the client's credentials. */
int listener_open(const char *path, GError **error);

/* Removes the socket file unless it belongs to systemd, which queues clients for the next agent. */
void listener_remove(const char *path);
