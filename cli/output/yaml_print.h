/* Prints JSON values as YAML. */
#pragma once

#include "base/json.h"

/* Prints one document, quoted so that YAML 1.1 and 1.2 parsers read the same values from it. */
void yaml_print(json_t *value);
