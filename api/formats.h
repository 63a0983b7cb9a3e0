#pragma once

#include <glib.h>

/* Checks `text` against a schema's "format". Returns the cause and the way out, or NULL. */
char *format_check(const char *format, const char *text);

/* As much of a format as a pattern in RE2's syntax can say. `longest` is 0 for no limit. */
typedef struct {
    const char *pattern; /* Or NULL. */
    size_t max_length;
} FormatPattern;

FormatPattern format_pattern(const char *format);

gboolean format_is_quantity(const char *format);
