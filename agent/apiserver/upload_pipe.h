/* Writes a request's body to a pipe, and suspends the connection while the pipe is full. */
#pragma once

#include <microhttpd.h>

#include "base/timer.h"

typedef struct UploadPipe UploadPipe;

/* Takes ownership of `fd`. The pipe stays in `pipes` until it is freed. `pump` is the timer that
 * runs the HTTP daemon. */
UploadPipe *upload_pipe_new(GQueue *pipes, struct MHD_Connection *connection, int fd, Timer *pump);
void upload_pipe_free(UploadPipe *upload);

/* Subtracts the bytes written from `length`. Returns FALSE once the pipe's reader has closed it. */
gboolean upload_pipe_write(UploadPipe *upload, const char *bytes, size_t *length);

/* Resumes every upload, because libmicrohttpd cannot stop while a connection is suspended. */
void upload_pipes_resume(GQueue *pipes);
