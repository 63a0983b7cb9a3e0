#pragma once

#include "base/json.h"

/* Admission policies, with their bindings, by which a cluster validates the annotations of
 * dvpnode.io as an agent does. As there, a value that an edit leaves as it is passes. */
json_t *annotation_policies(void);
