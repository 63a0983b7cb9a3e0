#include "disks/image/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"

static gboolean is_under(const char *path, const char *dir)
{
    size_t length = dir ? strlen(dir) : 0;
    return path && length && strncmp(path, dir, length) == 0 &&
           (path[length] == '/' || dir[length - 1] == '/');
}

static gboolean check_importable(GStrv dirs, const char *path, GError **error)
{
    for (char **dir = dirs; *dir; dir++) {
        g_autofree char *real_dir = realpath(*dir, NULL);
        if (is_under(path, *dir) || is_under(path, real_dir))
            return TRUE;
    }
    g_autofree char *all = g_strjoinv(", ", dirs);
    return fail(
        error, ERROR_INVALID,
        "the file is outside the import directories (%s); copy it there, or add its directory to "
        "import_dirs in the agent's configuration",
        *all ? all : "there are none");
}

/* The path is checked before it is opened, so that errors reveal nothing about other files. It is
 * checked again on the open descriptor, when no symlink can be swapped any more. */
int local_file_open(const char *url, GStrv dirs, GError **error)
{
    g_autofree char *given = g_filename_from_uri(url, NULL, error);
    g_autofree char *path = given ? g_canonicalize_filename(given, "/") : NULL;
    if (!path || !check_importable(dirs, path, error))
        return -1;

    g_auto(Descriptor) handle = open(path, O_PATH | O_CLOEXEC);
    struct stat file;
    if (handle < 0 || fstat(handle, &file) != 0) {
        fail_errno(error, "cannot open %s", path);
        return -1;
    }
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
    g_autofree char *real_path = g_file_read_link(link, NULL);
    if (!check_importable(dirs, real_path, error))
        return -1;
    if (!S_ISREG(file.st_mode)) {
        fail(error, ERROR_INVALID, "%s is not a regular file", path);
        return -1;
    }
    int fd = open(link, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail_errno(error, "cannot open %s", path);
    return fd;
}
