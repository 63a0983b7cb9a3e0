#pragma once

#include <microhttpd.h>

#include "agent/flow.h"
#include "base/alarm.h"

/* A flow on an HTTP connection, which is suspended while there is nothing to send. */
typedef struct {
    GQueue suspended;
    Alarm *pump; /* Runs the HTTP server. */
} Streams;

/* The response takes over the flow. `timeout_s` 0 is for ever. */
struct MHD_Response *streams_open(Streams *streams, struct MHD_Connection *connection, Flow flow,
                                  gint64 timeout_s);

/* Resumes the streams that have something to send. */
void streams_poke(Streams *streams);
void streams_end_all(Streams *streams);
