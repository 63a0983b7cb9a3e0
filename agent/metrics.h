#pragma once

#include "agent/routes.h"

Metrics *metrics_new(Agent *agent, GError **error);
void metrics_free(Metrics *metrics);

void metrics_count_request(Metrics *metrics, const char *method, unsigned status, gint64 took_us);

/* Answers a GET of /metrics. Returns FALSE for any other path. */
gboolean metrics_answer(Agent *agent, const Request *request, Response *response);
