/* Validators for the string formats that schemas name, such as "name", "size" and "url". */
#pragma once

#include <glib.h>

/* Returns NULL if `text` is valid, or else a message with the cause and how to fix it. */
char *format_check(const char *format, const char *text);

/* The part of a format's rules that an RE2 pattern and a length limit can express. */
typedef struct {
    const char *pattern; /* May be NULL. */
    size_t max_length;   /* 0 for no limit. */
} FormatPattern;

FormatPattern format_pattern(const char *format);

gboolean format_is_quantity(const char *format);
