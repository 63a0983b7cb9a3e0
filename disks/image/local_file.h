/* Opens the source of a file:// URL, which must be in one of the configured import directories. */
#pragma once

#include <glib.h>

/* Returns a descriptor for the regular file that `url` names if it is in one of `dirs`, or -1. */
int local_file_open(const char *url, GStrv dirs, GError **error);
