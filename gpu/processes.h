/* Finds the host processes that have a GPU's device nodes open. */
#pragma once

#include "gpu/pci.h"

/* Returns a map from the address of each open function to a message that names the process. Only
 * root can see the processes of other users. */
GHashTable *gpu_find_processes(const GPtrArray *functions);
