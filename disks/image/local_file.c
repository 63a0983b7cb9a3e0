#include "disks/image/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"

static gboolean lies_in(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return path && length && strncmp(path, folder, length) == 0 &&
           (path[length] == '/' || folder[length - 1] == '/');
}

static gboolean check_importable(GStrv folders, const char *path, GError **error)
{
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *real_folder = realpath(*folder, NULL);
        if (lies_in(path, *folder) || lies_in(path, real_folder))
            return TRUE;
    }
    g_autofree char *all = g_strjoinv(", ", folders);
    return fail(error, ERROR_INVALID,
                "the file is outside the import folders (%s); copy it there, or add its folder to "
                "import_dirs in the agent's configuration",
                *all ? all : "there are none");
}

/* The path is checked before the file system is asked, so that the answer tells nothing of other
 * files, and again on the open descriptor, where no link can be swapped. */
int importable_open(const char *url, GStrv folders, GError **error)
{
    g_autofree char *given = g_filename_from_uri(url, NULL, error);
    g_autofree char *path = given ? g_canonicalize_filename(given, "/") : NULL;
    if (!path || !check_importable(folders, path, error))
        return -1;

    g_auto(Descriptor) handle = open(path, O_PATH | O_CLOEXEC);
    struct stat file;
    if (handle < 0 || fstat(handle, &file) != 0) {
        fail_errno(error, "cannot open %s", path);
        return -1;
    }
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
    g_autofree char *real_path = g_file_read_link(link, NULL);
    if (!check_importable(folders, real_path, error))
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
