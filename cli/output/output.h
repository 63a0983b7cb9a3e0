#pragma once

#include "base/json.h"

typedef enum {
    OUTPUT_TABLE,
    OUTPUT_WIDE,
    OUTPUT_NAME,
    OUTPUT_JSON,
    OUTPUT_YAML,
} Output;

/* NULL is a table. A wrong format is reported as a wrong call. */
gboolean output_parse(const char *name, Output *output);

/* `output` is JSON or YAML. */
void output_print_value(Output output, json_t *value);

/* JSON and YAML give a List, unless `single` is set. */
void output_print(Output output, json_t *objects, gboolean single, gboolean with_namespace);

/* What the answer to a dry run says would happen to machines. */
void output_print_forecast(const json_t *object);

/* Oldest first. Other objects keep their places. */
void output_sort_events(json_t *objects);

/* "5m", for the time since a timestamp. */
char *output_age(const char *timestamp);
