#pragma once

#include <microhttpd.h>

#include "agent/http/body_stream.h"
#include "base/timer.h"

/* Runs an HTTP daemon on the main loop. A stream is a flow on one of its connections, which is
 * suspended while there is nothing to send. */
typedef struct {
    struct MHD_Daemon *daemon;
    guint readable;
    GQueue suspended;
    Timer *pump; /* Resumes the streams that have something to send, and runs the daemon. */
} HttpDaemon;

/* Takes over `daemon`, which uses epoll and has no thread. */
void http_daemon_start(HttpDaemon *streams, struct MHD_Daemon *daemon);
void http_daemon_stop(HttpDaemon *streams);

/* The response takes over the flow. `timeout_s` 0 is for ever. */
struct MHD_Response *http_daemon_open_stream(HttpDaemon *streams, struct MHD_Connection *connection,
                                             BodyStream body_stream, gint64 timeout_s);

void http_daemon_end_streams(HttpDaemon *streams);
