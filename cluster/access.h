/* Provides the RBAC objects and admission policies that define what hosts may do in a cluster. */
#pragma once

#include "base/json.h"

/* Returns the namespace, the roles and the admission policies, as YAML documents. */
GBytes *access_rules(void);

/* Returns the bindings that grant hosts those roles, and read access to Secrets in `namespaces`. */
json_t *access_bindings(const char *const *namespaces);
