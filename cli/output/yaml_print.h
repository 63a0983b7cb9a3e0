#pragma once

#include "base/json.h"

/* Prints one document that any YAML reader takes for the same values. */
void yaml_print(json_t *value);
