/* Converts a parsed YAML tree to JSON, guided by a schema. */
#pragma once

#include "base/json.h"
#include "cli/manifest/yaml_tree.h"

/* Takes each scalar's type from the schema: `no` is a string in a label, and '4' is a number in
 * `cores`. A value that does not fit its schema is left for validation to report. */
json_t *node_to_json(const YamlNode *node, const json_t *schema);
