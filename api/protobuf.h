#pragma once

#include "base/json.h"

#define PROTOBUF "application/vnd.kubernetes.protobuf"

/* Go clients, kubectl among them, send Kubernetes' own kinds in protobuf, and take JSON in return.
 * Reads a Secret, a PriorityClass or DeleteOptions; any other kind is ERROR_MEDIA_TYPE. */
json_t *protobuf_parse(const char *bytes, gsize length, GError **error);
