/* Writes a file that another host sends in chunks during a migration. Ranges that are not sent
 * remain holes. */
#pragma once

#include "disks/disk.h"

gboolean received_write(const char *path, gint64 offset, const char *bytes, gsize length,
                        GError **error);

/* Sets the file's length and renames it into place. A qcow2 is rebased onto this host's base image,
 * and must refer to no other file. `file->format` is NULL if the file is not a disk, and
 * `file->size_bytes` is 0 to accept any size. */
gboolean received_publish(const Disk *file, gint64 file_bytes, GError **error);
