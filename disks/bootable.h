#pragma once

#include "disks/disk.h"

/* The firmwares that could find a boot loader on a disk. */
typedef enum {
    BOOTS_WITH_BIOS = 1 << 0,
    BOOTS_WITH_EFI = 1 << 1,
} BootsWith;

/* From the first bytes of a disk or an ISO. It errs on the side of "could". */
unsigned bootable_detect(const guint8 *head, size_t length);

/* It changes nothing, and takes no lock, so a guest may be running. */
gboolean bootable_read(const Disk *disk, unsigned *boots_with, GError **error);
