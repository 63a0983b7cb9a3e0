#pragma once

#include "vm/plan.h"

/* The file that a new machine would boot with, or NULL if none is installed. It reads QEMU's
 * firmware descriptors as libvirt does, and so needs no libvirtd. */
char *firmware_find(Bootloader bootloader);
