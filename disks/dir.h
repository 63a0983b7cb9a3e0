/* Checks storage directories: that their file system is mounted, and that it has free space. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Every storage directory has this file. If it is missing, the file system is not mounted. */
#define DIR_MARKER ".dvpnode-storage"

gboolean dir_check_marker(const char *dir, GError **error);

/* Like dir_check_marker, but creates the marker on the first use of `dir`. `known_dir`, on the
 * host's own file system, records which directories have been given a marker. */
gboolean dir_adopt(const char *dir, const char *known_dir, GError **error);

/* Returns the bytes available to unprivileged processes, or -1. */
gint64 dir_free_bytes(const char *dir);

typedef struct {
    gint64 bytes; /* The size, less root's reserve. 0 if it cannot be read. */
    dev_t device;
    gint64 available_bytes; /* Free space, less the reserve for running guests. May be negative. */
} FileSystem;

FileSystem dir_file_system(const char *dir);

/* Fails unless `bytes` can be written without using the reserve for running guests, which is 1 GiB
 * or 5% of the file system, whichever is less. */
gboolean dir_require_free_space(const char *dir, gint64 bytes, GError **error);
