#pragma once

#include <glib.h>

/* Opens the regular file that a file:// URL names, if it lies in one of `dirs`. Else -1. */
int local_file_open(const char *url, GStrv dirs, GError **error);
