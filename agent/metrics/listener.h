/* Serves GET /metrics on a TCP port, from the main loop. It gives no access to the API. */
#pragma once

#include <gio/gio.h>

#include "agent/http/body_stream.h"

#define METRICS_PATH "/metrics"

typedef struct MetricsListener MetricsListener;

MetricsListener *metrics_listener_start(const char *address, BodyStream (*scrape)(gpointer data),
                                        gpointer data, GError **error);
void metrics_listener_stop(MetricsListener *listener);

/* Call this when a scrape may have become ready to send. */
void metrics_listener_notify(MetricsListener *listener);
