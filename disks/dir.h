#pragma once

#include <glib.h>
#include <sys/types.h>

/* A folder of disks has this file. Where it is missing, so is the file system. */
#define DIR_MARKER ".dvpnode-storage"

gboolean dir_check_marker(const char *dir, GError **error);

/* The same, but a folder that is seen for the first time gets the mark. `memory` is a folder on the
 * host's own file system, which remembers those that have had one. */
gboolean dir_adopt(const char *dir, const char *memory, GError **error);

/* What a process other than root's can still write, or -1. */
gint64 dir_free_bytes(const char *dir);

typedef struct {
    gint64 bytes; /* Less what is kept for root. 0 if it cannot be read. */
    dev_t device;
    gint64 available_bytes; /* Free, less what is kept for running guests. It may be negative. */
} FileSystem;

FileSystem dir_file_system(const char *dir);

/* Fails unless `bytes` can be written and still leave running guests 1 GiB, or 5% of a smaller file
 * system. */
gboolean dir_require_free_space(const char *dir, gint64 bytes, GError **error);
