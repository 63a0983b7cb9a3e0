/* Converts objects in place to and from their storage version. Only VirtualMachineClass has two
 * versions: core fractions are numbers in the stored one, and percentages in the other. */
#pragma once

#include "api/kinds.h"

void version_to_stored(const Kind *kind, json_t *object);
void version_from_stored(const Kind *kind, const char *version, json_t *object);
