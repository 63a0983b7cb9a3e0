/* Finds the possible disks in a tar archive such as an OVA, and recognizes archives that are
 * something else, such as a root file system or a saved container image. */
#pragma once

#include "disks/archive/members.h"

/* Returns the Members among which to search for the disk. Fails with ERROR_NOT_FOUND for another
 * type of archive; the message then completes the sentence "the file is ...". */
GPtrArray *bundle_list(const char *path, GCancellable *cancellable, GError **error);
