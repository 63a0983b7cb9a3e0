#pragma once

#include "base/json.h"

/* The namespace, the roles and the admission policies, as YAML documents. */
GBytes *access_rules(void);

/* What gives those roles to the hosts. They may read the Secrets of `namespaces`. */
json_t *access_bindings(const char *const *namespaces);
