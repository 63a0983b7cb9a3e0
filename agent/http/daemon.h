/* Runs a libmicrohttpd daemon on the main loop. A connection that sends a BodyStream is suspended
 * while the stream has nothing to send. */
#pragma once

#include <microhttpd.h>

#include "agent/http/body_stream.h"
#include "base/timer.h"

typedef struct {
    struct MHD_Daemon *daemon;
    guint readable;
    GQueue suspended;
    Timer *pump; /* Resumes the streams that have something to send, and runs the daemon. */
} HttpDaemon;

/* Takes ownership of `daemon`, which must use epoll and have no thread of its own. */
void http_daemon_start(HttpDaemon *http, struct MHD_Daemon *daemon);
void http_daemon_stop(HttpDaemon *http);

/* Returns a response that takes ownership of `body_stream`. A `timeout_s` of 0 means no timeout. */
struct MHD_Response *http_daemon_open_stream(HttpDaemon *http, struct MHD_Connection *connection,
                                             BodyStream body_stream, gint64 timeout_s);

void http_daemon_end_streams(HttpDaemon *http);
