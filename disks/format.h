#pragma once

#include <glib.h>

#define ADVICE_TO_CONVERT "convert it with `qemu-img convert -O qcow2`"

enum {
    SECTOR_BYTES = 512,
};

typedef enum {
    FORMAT_RAW,
    FORMAT_ISO,
    FORMAT_QCOW2,
    FORMAT_VMDK,
    FORMAT_VDI,
    FORMAT_VHD,
    FORMAT_VHDX,
    /* These hold another file. */
    FORMAT_TAR,
    FORMAT_COMPRESSED,
} Format;

/* Tells what a file is by its content. Gives ERROR_INVALID for what cannot hold a disk. */
gboolean format_detect(const char *path, Format *format, GError **error);
