#pragma once

#include <glib.h>

/* Opens the regular file that a file:// URL names, if it lies in one of `folders`. Else -1. */
int importable_open(const char *url, GStrv folders, GError **error);
