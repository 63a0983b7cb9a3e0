/* File and directory helpers, including crash-safe file creation by rename. */
#pragma once

#include <gio/gio.h>
#include <unistd.h>

/* A file descriptor that g_auto(Descriptor) closes at the end of the scope. */
typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

/* Reads a small text file and strips surrounding white space. Returns NULL on failure. */
char *file_read_in(const char *dir, const char *name);

enum {
    FILE_CHUNK_BYTES = 256 * 1024,
};

/* Reads the next chunk of a file or pipe. Returns its length, 0 at end of file, or -1 on error. */
ssize_t file_read_chunk(int fd, char chunk[static FILE_CHUNK_BYTES], GCancellable *cancellable,
                        GError **error);

/* Returns the temporary path to write to before calling file_publish. */
char *file_partial_path(const char *path);

/* Calls fsync on a file or directory, so that its contents survive a power failure. */
gboolean file_flush(const char *path, GError **error);

/* Flushes the partial file, renames it to `path` and flushes the directory. */
gboolean file_publish(const char *path, GError **error);

/* Removes `path` and its partial file. A missing file is not an error. */
gboolean file_remove(const char *path, GError **error);

/* Creates a directory with mode 0711, because QEMU runs as another user and must traverse it. */
gboolean dir_create(const char *path, GError **error);

/* Removes a directory that contains only files. A missing directory is not an error. */
gboolean dir_remove(const char *path, GError **error);

/* Creates a file in memory, for a library that reads only from paths. Returns its descriptor and
 * sets `path`, which is valid until the descriptor is closed. Returns -1 with errno on failure. */
int file_create_in_memory(const char *name, const void *bytes, size_t length, char **path);
