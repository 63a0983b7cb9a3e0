#pragma once

#include <glib.h>

/* Checks `text` against a schema's "format". Returns the cause and the way out, or NULL. */
char *format_check(const char *format, const char *text);

gboolean format_is_quantity(const char *format);
