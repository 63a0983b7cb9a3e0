#pragma once

#include "agent/routes.h"

/* Also listens on [metrics] listen, if that is set. */
Metrics *metrics_new(Agent *agent, GError **error);

/* Stop the workers first. */
void metrics_free(Metrics *metrics);

void metrics_count_request(Metrics *metrics, const char *method, unsigned status, gint64 took_us);

/* Answers a GET of /metrics. Returns FALSE for any other path. */
gboolean metrics_answer(Agent *agent, const Request *request, Response *response);
