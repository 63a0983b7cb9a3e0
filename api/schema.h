#pragma once

#include "api/problems.h"
#include "base/json.h"

/* Schemas are a subset of JSON Schema, compiled in from api/schemas. CONTRIBUTING.md lists the
 * keywords. A NULL schema takes anything. */

/* With every $ref resolved. It lives as long as the process. */
json_t *schema_load(const char *name);

/* The schema of an object's field, or NULL. */
json_t *schema_of_field(const json_t *schema, const char *key);

/* Adds every fault of `object` to `problems`. Fills in defaults, drops nulls and turns sizes given
 * as numbers into strings. */
void schema_apply(json_t *schema, json_t *object, Problems *problems);

/* Adds a problem for each x-immutable field that differs. */
void schema_check_immutable(json_t *schema, json_t *before, json_t *after, Problems *problems);
