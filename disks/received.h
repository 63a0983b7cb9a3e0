#pragma once

#include "disks/disk.h"

/* A file that another host sends piece by piece. What is not sent stays a hole. */

gboolean received_write(const char *path, gint64 offset, const char *bytes, gsize length,
                        GError **error);

/* Gives it its length and its name. A qcow2 comes to rest on this host's base, and may refer to no
 * other file. `file->format` is NULL for what is no disk, and `size_bytes` 0 for any size. */
gboolean received_publish(const Disk *file, gint64 file_bytes, GError **error);
