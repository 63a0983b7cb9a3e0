/* Decodes protobuf request bodies. Go clients, including kubectl, send Kubernetes' built-in kinds
 * as protobuf, but accept JSON responses. */
#pragma once

#include "base/json.h"

#define PROTOBUF "application/vnd.kubernetes.protobuf"

/* Parses a Secret, a PriorityClass or DeleteOptions. Any other kind fails with ERROR_MEDIA_TYPE. */
json_t *protobuf_parse(const char *bytes, gsize length, GError **error);
