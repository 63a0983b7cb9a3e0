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
    Alarm *pump; /* Resumes the streams that have something to send, and runs the daemon. */
} Streams;

/* Takes over `daemon`, which uses epoll and has no thread. */
void streams_start(Streams *streams, struct MHD_Daemon *daemon);
void streams_stop(Streams *streams);

/* The response takes over the flow. `timeout_s` 0 is for ever. */
struct MHD_Response *streams_open(Streams *streams, struct MHD_Connection *connection, Flow flow,
                                  gint64 timeout_s);

void streams_end_all(Streams *streams);
