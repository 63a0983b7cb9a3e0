#pragma once

#include <glib.h>

typedef gboolean (*PeekTest)(const char *name, const guint8 *content, size_t length);

/* Whether every file in a tar or zip archive in memory passes the test. FALSE also for an archive
 * that cannot be read, or that holds too much for a quick check. */
gboolean peek_all_files(const guint8 *bytes, size_t length, PeekTest test);
