/* Serves the Kubernetes discovery, version and OpenAPI endpoints. */
#pragma once

#include "agent/apiserver/routes.h"

/* Handles a GET for one of these endpoints. Returns FALSE for any other path. */
gboolean discovery_handle(const Request *request, Response *response);
