#pragma once

#include "disks/archive/members.h"

/* The members of a tar archive, such as an OVA, among which its disk would be. ERROR_NOT_FOUND if
 * the archive is something else, such as a root file system; the message then completes "the file
 * is". */
GPtrArray *bundle_list(const char *path, GCancellable *cancellable, GError **error);
