/* The entry point for validating a single object. */
#pragma once

#include "api/object.h"
#include "api/problems.h"

/* Checks an object of a known kind against its schema and cross-field rules, and converts it to its
 * stored form. Does not consult other objects. Returns that form as a struct, also if it is
 * invalid. */
G_GNUC_WARN_UNUSED_RESULT Object *validate_object(json_t *object, Problems *problems);
