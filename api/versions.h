#pragma once

#include "api/kinds.h"

/* Only VirtualMachineClass has two versions. Its fractions are numbers in the stored one, and
 * percentages in the other. Both functions change the object in place. */
void version_to_stored(const Kind *kind, json_t *object);
void version_from_stored(const Kind *kind, const char *version, json_t *object);
