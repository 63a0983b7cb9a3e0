#pragma once

#include <microhttpd.h>

#include "base/timer.h"

/* Pours a request's body into a pipe. The connection is suspended while the pipe is full. */
typedef struct Feed Feed;

/* Takes over `fd`, and is in `all` until it is freed. `pump` runs the HTTP server. */
Feed *feed_new(GQueue *all, struct MHD_Connection *connection, int fd, Alarm *pump);
void feed_free(Feed *feed);

/* Lowers `length` by what it has taken. FALSE once nothing reads the pipe any more. */
gboolean feed_write(Feed *feed, const char *bytes, size_t *length);

/* The server cannot stop with a connection suspended. */
void feeds_resume(GQueue *all);
