/* Writes to sysfs attributes with a timeout. */
#pragma once

#include <glib.h>

/* Writes from a child process, because the write may never return, and a thread stuck in it could
 * not be killed. On timeout the child is abandoned and the error is ERROR_EXPIRED. */
gboolean sysfs_write(const char *path, const char *text, unsigned timeout_s, GError **error);
