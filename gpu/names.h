#pragma once

#include "gpu/pci.h"

/* Gives each function its manufacturer and name from pci.ids. One that is not listed there is
 * called "Device 2330". */
void names_look_up(GPtrArray *functions);
