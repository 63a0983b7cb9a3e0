#pragma once

#include "gpu/pci.h"

/* For each of the functions that a process has open, by address, a sentence that names it. Only
 * root sees the processes of other users. */
GHashTable *gpu_find_processes(const GPtrArray *functions);
