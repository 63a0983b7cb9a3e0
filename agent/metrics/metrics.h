#pragma once

#include "agent/apiserver/routes.h"

/* Also listens on [metrics] listen, if that is set. A port that is taken must not keep machines
 * from starting, so it is only a warning. */
Metrics *metrics_new(Agent *agent);

/* Stop the workers first. */
void metrics_free(Metrics *metrics);

void metrics_notice_change(Metrics *metrics, const json_t *before, const json_t *after);
void metrics_count_request(Metrics *metrics, const char *method, unsigned status, gint64 took_us);

/* Answers a GET of /metrics. Returns FALSE for any other path. */
gboolean metrics_answer(Agent *agent, const Request *request, Response *response);
