#pragma once

#include "api/kinds.h"
#include "api/problems.h"

/* The rules that a schema cannot state. They run on objects that failed their schema too, so that
 * all errors are reported at once. */
void rules_apply(const Kind *kind, json_t *object, Problems *problems);
