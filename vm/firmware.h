/* Finds the installed BIOS or UEFI firmware. QEMU's firmware descriptors are read the way libvirt
 * reads them, so libvirtd need not be running. */
#pragma once

#include "vm/plan.h"

/* Returns the path of the firmware that a new VM would boot with, or NULL if none is installed. */
char *firmware_find(Bootloader bootloader);
