/* Converts between GError and the Kubernetes Status objects in which the API reports errors. */
#pragma once

#include "api/problems.h"
#include "base/json.h"

/* Returns a Status for `error`, with `problems` as its field causes. `problems` may be NULL. */
json_t *failure_from_error(const GError *error, const Problems *problems);

/* Returns a Status for a failure that has no ErrorCode. */
json_t *failure_new(int http_status, const char *reason, const char *message);

/* Sets `error` from a Status and returns FALSE. Adds field causes to `problems`, unless NULL. */
gboolean failure_to_error(const json_t *failure, Problems *problems, GError **error);

unsigned failure_http_status(const GError *error);
