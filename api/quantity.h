#pragma once

#include <glib.h>

#define KIB G_GINT64_CONSTANT(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

typedef enum {
    QUANTITY_OK,
    QUANTITY_MALFORMED,
    QUANTITY_OVERFLOW,
} QuantityResult;

/* Reads a Kubernetes quantity exactly, rounding away from zero to a whole number. */
QuantityResult quantity_parse(const char *text, gint64 *value);

/* The same, in thousandths. NULL is malformed. */
QuantityResult quantity_parse_milli(const char *text, gint64 *value);

/* For text that has been validated. 0 for NULL. */
gint64 quantity_bytes(const char *text);

/* Exact, in the largest unit that divides `bytes`. */
char *quantity_format(gint64 bytes);

/* For people: "1.5Gi", to one decimal. */
char *quantity_format_roughly(gint64 bytes);

/* Stops at the last multiple that fits. */
gint64 quantity_round_up(gint64 value, gint64 multiple);
