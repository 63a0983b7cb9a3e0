#pragma once

#include <glib.h>

#define ADVICE_TO_CONVERT "convert it with `qemu-img convert -O qcow2`"

enum {
    SECTOR_BYTES = 512,
    /* This much of a file's start is enough to identify it. */
    FORMAT_HEAD_BYTES = 64 * 1024,
};

typedef enum {
    FORMAT_RAW, /* Also whatever is not recognized. */
    FORMAT_ISO,
    FORMAT_QCOW2,
    FORMAT_VMDK,
    FORMAT_VDI,
    FORMAT_VHD,
    FORMAT_VHDX,
    /* These hold another file. */
    FORMAT_TAR,
    FORMAT_COMPRESSED,
    /* These cannot be imported. */
    FORMAT_UNSUPPORTED_DISK,
    FORMAT_UNSUPPORTED_WRAPPER,
    FORMAT_NOT_A_DISK,
} Format;

typedef struct {
    Format format;
    const char *description; /* It completes "the file is". */
    const char *advice;      /* Where the format's usual advice does not fit. */
} FileType;

/* From the file's first bytes. A vhd of fixed size has only a footer, and so looks raw. */
FileType format_identify(const guint8 *head, size_t length);

/* From the first bytes that a guest would read from a disk of `size_bytes`. ERROR_INVALID if they
 * show that some other file was converted as if it were a raw disk. */
gboolean format_check_content(const guint8 head[static FORMAT_HEAD_BYTES], guint64 size_bytes,
                              GError **error);

/* From both ends of the file. */
gboolean format_identify_file(const char *path, FileType *type, GError **error);

/* The same, but what cannot be imported gives ERROR_INVALID with a message that names it. */
gboolean format_detect(const char *path, Format *format, GError **error);
