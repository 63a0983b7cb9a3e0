/* The entry point for validating a single object. */
#pragma once

#include "api/kinds.h"
#include "api/problems.h"

/* Checks an object of a known kind against its schema and cross-field rules, and converts it to its
 * stored form. Does not consult other objects. */
void validate_object(json_t *object, Problems *problems);
