/* Checks that a guest can use the content of an image: its partition table and its sector size. */
#pragma once

#include "disks/qemu_img.h"

#define MESSAGE_4K_SECTORS                                                                         \
    "the image is made for a disk with 4096-byte sectors (4Kn), and a VM's disks have 512-byte "   \
    "sectors; use the image's variant for 512-byte sectors"

/* Fails with ERROR_INVALID if a guest could not use a validated raw or qcow2 file. */
gboolean layout_check(const QemuImg *options, const char *path, gboolean is_raw,
                      gint64 virtual_bytes, GError **error);
