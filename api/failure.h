#pragma once

#include "api/problems.h"
#include "base/json.h"

/* Errors as they cross the socket: Kubernetes' Status objects. `problems` may be NULL. */
json_t *failure_from_error(const GError *error, const Problems *problems);

/* For what has no ErrorCode. */
json_t *failure_new(int http_status, const char *reason, const char *message);

/* Returns FALSE. Field causes go to `problems`, if that is not NULL. */
gboolean failure_to_error(const json_t *failure, Problems *problems, GError **error);

unsigned failure_http_status(const GError *error);
