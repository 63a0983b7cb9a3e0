/* Looks up the names of PCI devices in pci.ids. */
#pragma once

#include "gpu/pci.h"

/* Sets each function's manufacturer and name. An unlisted device gets a name like "Device 2330". */
void pci_look_up_names(GPtrArray *functions);
