/* Tests the files of a small tar or zip archive in memory, without extracting them to disk. */
#pragma once

#include <glib.h>

typedef gboolean (*PeekTest)(const char *name, const guint8 *content, size_t length);

/* Checks whether every file in the archive passes `test`. Also returns FALSE if the archive is
 * unreadable, or too large for a quick check. */
gboolean peek_all_files(const guint8 *bytes, size_t length, PeekTest test);
