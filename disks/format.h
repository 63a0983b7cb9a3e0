/* Identifies from its content whether a file is a disk, an archive or compressed data. */
#pragma once

#include <glib.h>

#define ADVICE_TO_CONVERT "convert it with `qemu-img convert -O qcow2`"

enum {
    SECTOR_BYTES = 512,
    /* The number of leading bytes needed to identify a file. */
    FORMAT_HEAD_BYTES = 64 * 1024,
};

typedef enum {
    FORMAT_RAW, /* Also any unrecognized data. */
    FORMAT_ISO,
    FORMAT_QCOW2,
    FORMAT_VMDK,
    FORMAT_VDI,
    FORMAT_VHD,
    FORMAT_VHDX,
    /* These formats contain another file. */
    FORMAT_TAR,
    FORMAT_COMPRESSED,
    /* These formats cannot be imported. */
    FORMAT_UNSUPPORTED_DISK,
    FORMAT_UNSUPPORTED_WRAPPER,
    FORMAT_NOT_A_DISK,
} Format;

typedef struct {
    Format format;
    const char *description; /* Completes the sentence "the file is ...". */
    const char *advice;      /* Overrides the format's default advice. May be NULL. */
} FileType;

/* Identifies a file by its first bytes. A fixed-size vhd has only a footer, so it appears raw. */
FileType format_identify(const guint8 *head, size_t length);

/* Checks the first bytes that a guest would read from a disk of `size_bytes`. Fails with
 * ERROR_INVALID if they show that another kind of file was converted as if it were a raw disk. */
gboolean format_check_content(const guint8 head[static FORMAT_HEAD_BYTES], guint64 size_bytes,
                              GError **error);

/* Identifies a file by its first bytes and its footer. */
gboolean format_identify_file(const char *path, FileType *type, GError **error);

/* Like format_identify_file, but an unimportable type fails with ERROR_INVALID, naming it. */
gboolean format_detect(const char *path, Format *format, GError **error);
