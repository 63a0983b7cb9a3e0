#pragma once

#include "api/kinds.h"

/* A kind's schema as OpenAPI 3.0 has it. Defaults, limits and what our own keywords say are put
 * into words in each description, which is all that `kubectl explain` shows. */
json_t *openapi_schema(const Kind *kind, const char *version);

/* The paths and schemas of the kinds that are served in "group/version". NULL if there are none. */
json_t *openapi_document(const char *api_version);
