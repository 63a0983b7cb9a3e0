#pragma once

#include "agent/apiserver/routes.h"

/* Answers a GET that asks about the API itself. Returns FALSE for any other path. */
gboolean discovery_handle(const Request *request, Response *response);
