/* Validates and defaults objects against their schemas. Schemas use a subset of JSON Schema and are
 * compiled in from api/schemas. CONTRIBUTING.md lists the keywords. */
#pragma once

#include "api/problems.h"
#include "base/json.h"

typedef struct {
    const char *name, *json;
} SchemaText;

/* Generated, and ends with an empty entry. */
extern const SchemaText schema_texts[];

/* Returns a schema with every $ref resolved. It is cached for the life of the process. */
json_t *schema_load(const char *name);

/* Returns the schema of an object's field, or NULL. `schema` may be NULL. */
json_t *schema_of_field(const json_t *schema, const char *key);

/* Adds every violation in `object` to `problems`. Also modifies the object: fills in defaults,
 * drops nulls, and converts numeric sizes to strings. */
void schema_apply(json_t *schema, json_t *object, Problems *problems);

/* Adds a problem for each x-immutable field that differs. */
void schema_check_immutable(json_t *schema, json_t *before, json_t *after, Problems *problems);
