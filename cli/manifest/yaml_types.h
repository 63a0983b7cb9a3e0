#pragma once

#include "base/json.h"
#include "cli/manifest/yaml_tree.h"

/* Types each scalar by its schema: `no` is a string in a label, and '4' a number of cores. What
 * does not fit is left for validation to report. */
json_t *node_to_json(const Node *node, const json_t *schema);
