#pragma once

#include <gio/gio.h>

#include "agent/http/body_stream.h"

#define METRICS_PATH "/metrics"

/* HTTP on a TCP port, run by the main loop. It knows one path, and nothing of the API. */
typedef struct MetricsListener MetricsListener;

MetricsListener *metrics_listener_start(const char *address, BodyStream (*scrape)(gpointer data),
                                        gpointer data, GError **error);
void metrics_listener_stop(MetricsListener *listener);

/* Call it when a scrape may have become ready. */
void metrics_listener_notify(MetricsListener *listener);
