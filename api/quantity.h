/* Parses and formats Kubernetes quantities such as "512Mi" and "1500m". */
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

/* Parses a quantity without loss of precision, rounding away from zero to a whole number. */
QuantityResult quantity_parse(const char *text, gint64 *value);

/* Like quantity_parse, but the result is in thousandths. NULL is malformed. */
QuantityResult quantity_parse_milli(const char *text, gint64 *value);

/* Parses a quantity that has already been validated. Returns 0 for NULL. */
gint64 quantity_bytes(const char *text);

/* Formats a size exactly, in the largest binary unit that divides it. */
char *quantity_format(gint64 bytes);

/* Formats a size for display, to one decimal place: "1.5Gi". */
char *quantity_format_roughly(gint64 bytes);

/* Rounds up to a multiple of `multiple`, or down if rounding up would overflow. */
gint64 quantity_round_up(gint64 value, gint64 multiple);
