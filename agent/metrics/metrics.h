/* The agent's Prometheus metrics. Counts API requests and object phases, and answers each scrape
 * once the collectors have finished. */
#pragma once

#include "agent/host/host_state.h"
#include "agent/http/body_stream.h"

typedef struct Metrics Metrics;

/* Also listens on [metrics] listen, if that is set. A port in use is only a warning, so that it
 * cannot keep VMs from starting. `pump` is the timer that runs the API server. */
Metrics *metrics_new(HostState *host, Timer *pump);

/* Stop the workers first. */
void metrics_free(Metrics *metrics);

void metrics_notice_change(Metrics *metrics, const Object *before, const Object *after);
void metrics_count_request(Metrics *metrics, const char *method, unsigned status,
                           gint64 duration_us);

/* Returns the response body of one scrape. `data` is the Metrics. */
BodyStream metrics_begin_scrape(gpointer data);
