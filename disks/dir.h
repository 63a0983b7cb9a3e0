#pragma once

#include <glib.h>
#include <sys/types.h>

/* A folder of disks has this file. Where it is missing, so is the file system. */
#define FOLDER_MARK ".dvpnode-storage"

gboolean folder_check_mark(const char *folder, GError **error);

/* The same, but a folder that is seen for the first time gets the mark. `memory` is a folder on the
 * host's own file system, which remembers those that have had one. */
gboolean folder_adopt(const char *folder, const char *memory, GError **error);

/* What a process other than root's can still write, or -1. */
gint64 folder_free_bytes(const char *folder);

typedef struct {
    gint64 bytes; /* Less what is kept for root. 0 if it cannot be read. */
    dev_t device;
    gint64 available_bytes; /* Free, less what is kept for running guests. It may be negative. */
} FileSystem;

FileSystem folder_file_system(const char *folder);

/* Fails unless `bytes` can be written and still leave running guests 1 GiB, or 5% of a smaller file
 * system. */
gboolean folder_require_room(const char *folder, gint64 bytes, GError **error);
