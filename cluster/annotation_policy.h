/* Generates the admission policies with which a cluster validates dvpnode.io annotations as the
 * agent does. */
#pragma once

#include "base/json.h"

/* Returns the policies and their bindings. As on a host, an unchanged value is always accepted. */
json_t *annotation_policies(void);
