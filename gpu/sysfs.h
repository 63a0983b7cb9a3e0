#pragma once

#include <glib.h>

/* Writes from a child process, since the kernel may never return from the write, and a thread that
 * is stuck there could not even be killed. Past the deadline the child is left behind, and the
 * error is ERROR_EXPIRED. */
gboolean sysfs_write(const char *path, const char *text, unsigned timeout_s, GError **error);
