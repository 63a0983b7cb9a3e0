/* Expands the placeholders in an instance group's name pattern and user data. */
#pragma once

#include <glib.h>

/* Replaces {{ instance.name }} and {{ instance.index }}. `text` must be UTF-8. */
char *placeholders_fill(const char *text, const char *name, const char *index);
