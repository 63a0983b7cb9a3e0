/* Detects which firmware, BIOS or UEFI, can boot a disk or an ISO. */
#pragma once

#include "disks/disk.h"

/* Flags for the firmware types that might find a boot loader on a disk. */
typedef enum {
    BOOTS_WITH_BIOS = 1 << 0,
    BOOTS_WITH_EFI = 1 << 1,
} BootsWith;

/* Returns BootsWith flags for the first bytes of a disk or an ISO. If in doubt, it sets a flag. */
unsigned bootable_detect(const guint8 *head, size_t length);

/* Runs bootable_detect on a disk. It only reads and takes no lock, so a guest may be running. */
gboolean bootable_read(const Disk *disk, unsigned *boots_with, GError **error);
