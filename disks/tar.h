#pragma once

#include "disks/spool.h"

/* Spools the first disk in a tar archive, and finishes the spool. In a container's layer that is a
 * file in /disk, and elsewhere one that is named like a disk. ERROR_NOT_FOUND if there is none. */
gboolean tar_extract_disk(const char *path, gboolean is_layer, Spool *spool,
                          GCancellable *cancellable, GError **error);
