#pragma once

#include "api/kinds.h"
#include "api/problems.h"

/* Checks an object of a known kind against its schema and the rules across its fields, and brings
 * it to the form that is stored. It does not look at other objects. */
void validate_object(json_t *object, Problems *problems);
