/* Generates OpenAPI 3.0 documents from the schemas of the kinds. */
#pragma once

#include "api/kinds.h"

/* Returns a kind's schema in OpenAPI form. Defaults, limits and dvpnode's own x- keywords are also
 * written into each description, because `kubectl explain` shows nothing else. */
json_t *openapi_schema(const Kind *kind, const char *version);

/* Returns the paths and schemas of the kinds served in "group/version", or NULL if none is. */
json_t *openapi_document(const char *api_version);
