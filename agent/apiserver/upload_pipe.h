#pragma once

#include <microhttpd.h>

#include "base/timer.h"

/* Pours a request's body into a pipe. The connection is suspended while the pipe is full. */
typedef struct UploadPipe UploadPipe;

/* Takes over `fd`, and is in `all` until it is freed. `pump` runs the HTTP server. */
UploadPipe *upload_pipe_new(GQueue *all, struct MHD_Connection *connection, int fd, Timer *pump);
void upload_pipe_free(UploadPipe *feed);

/* Lowers `length` by what it has taken. FALSE once nothing reads the pipe any more. */
gboolean upload_pipe_write(UploadPipe *feed, const char *bytes, size_t *length);

/* The server cannot stop with a connection suspended. */
void upload_pipes_resume(GQueue *all);
