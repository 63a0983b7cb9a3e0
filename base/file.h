#pragma once

#include <gio/gio.h>
#include <unistd.h>

/* g_auto(Descriptor) closes at the end of the scope. */
typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

/* A small text file without the space around it, or NULL if it cannot be read. */
char *file_read_in(const char *dir, const char *name);

enum {
    FILE_CHUNK_BYTES = 256 * 1024,
};

/* Reads on in a file or a pipe. Returns 0 at its end, and -1 with an error. */
ssize_t file_read_chunk(int fd, char chunk[static FILE_CHUNK_BYTES], GCancellable *cancellable,
                        GError **error);

/* Where a file is written before file_publish gives it its name. */
char *file_partial_path(const char *path);

/* Makes a file, or the names in a folder, outlast a power cut. */
gboolean file_flush(const char *path, GError **error);

/* Flushes the partial file, renames it to `path` and flushes the folder. */
gboolean file_publish(const char *path, GError **error);

/* Removes the file and its partial one. Absence is success. */
gboolean file_remove(const char *path, GError **error);

/* Others may pass through the folder but not list it: QEMU runs as another user. */
gboolean dir_create(const char *path, GError **error);

/* Removes a folder that holds only files. Absence is success. */
gboolean dir_remove(const char *path, GError **error);
