#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"

char *file_read_in(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

ssize_t file_read_chunk(int fd, char chunk[static FILE_CHUNK_BYTES], GCancellable *cancellable,
                        GError **error)
{
    g_autoptr(GInputStream) stream = g_unix_input_stream_new(fd, FALSE);
    return g_cancellable_set_error_if_cancelled(cancellable, error)
               ? -1
               : g_input_stream_read(stream, chunk, FILE_CHUNK_BYTES, cancellable, error);
}

char *file_partial_path(const char *path)
{
    return g_strconcat(path, ".partial", NULL);
}

gboolean file_flush(const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "cannot flush %s", path);
}

gboolean file_publish(const char *path, GError **error)
{
    g_autofree char *partial = file_partial_path(path);
    g_autofree char *dir = g_path_get_dirname(path);
    if (!file_flush(partial, error))
        return FALSE;
    if (rename(partial, path) != 0)
        return fail_errno(error, "cannot rename %s", partial);
    return file_flush(dir, error);
}

static gboolean remove_if_present(const char *path, GError **error)
{
    return remove(path) == 0 || errno == ENOENT || fail_errno(error, "cannot remove %s", path);
}

gboolean file_remove(const char *path, GError **error)
{
    g_autofree char *partial = file_partial_path(path);
    return remove_if_present(partial, error) && remove_if_present(path, error);
}

gboolean dir_create(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return TRUE;
    return (g_mkdir_with_parents(path, 0711) == 0 && chmod(path, 0711) == 0) ||
           fail_errno(error, "cannot create the directory %s", path);
}

gboolean dir_remove(const char *path, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        if (!remove_if_present(file, error))
            return FALSE;
    }
    return remove_if_present(path, error);
}

int file_create_in_memory(const char *name, const void *bytes, size_t length, char **path)
{
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0)
        return -1;
    if (write(fd, bytes, length) != (ssize_t)length) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return fd;
}
