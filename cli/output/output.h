/* Prints objects in the format that -o selects. */
#pragma once

#include "base/json.h"

typedef enum {
    OUTPUT_TABLE,
    OUTPUT_WIDE,
    OUTPUT_NAME,
    OUTPUT_JSON,
    OUTPUT_YAML,
} Output;

/* Parses the value of -o, where NULL means a table. Prints a usage error if it is invalid. */
gboolean output_parse(const char *name, Output *output);

/* `output` must be OUTPUT_JSON or OUTPUT_YAML. */
void output_print_value(Output output, json_t *value);

/* Wraps the objects in a List for JSON and YAML, unless `single` is set. */
void output_print(Output output, json_t *objects, gboolean single, gboolean with_namespace);

/* Prints status.forecast from a response: the effects of a write or dry run on VMs and disks. */
void output_print_effects(const json_t *object);

/* Sorts the Events among `objects`, oldest first. Other objects keep their positions. */
void output_sort_events(json_t *objects);
