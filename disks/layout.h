#pragma once

#include "disks/qemu_img.h"

#define FAULT_4K_SECTORS                                                                           \
    "the image is made for a disk with 4096-byte sectors (4Kn), and a VM's disks have 512-byte "   \
    "sectors; use the image's variant for those"

/* Gives ERROR_INVALID if a guest could not use the content of a validated raw or qcow2 file. */
gboolean layout_check(const QemuImg *how, const char *path, gboolean is_raw, gint64 virtual_bytes,
                      GError **error);
