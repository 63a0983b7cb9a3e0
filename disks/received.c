#include "disks/received.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "disks/dir.h"
#include "disks/headers.h"
#include "disks/qemu_img.h"

enum {
    QCOW2_BACKING_FILE_OFFSET = 8,
    QCOW2_BACKING_FILE_BYTES = 12,
};

static int open_partial(const char *partial)
{
    return open(partial, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

gboolean received_write(const char *path, gint64 offset, const char *bytes, gsize length,
                        GError **error)
{
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *partial = file_partial_path(path);
    if (!dir_require_free_space(dir, (gint64)length, error))
        return FALSE;
    g_auto(Descriptor) fd = open_partial(partial);
    for (ssize_t written; length; bytes += written, offset += written, length -= (gsize)written)
        if (fd < 0 || (written = pwrite(fd, bytes, length, offset)) <= 0)
            return fail_errno(error, "cannot write %s", partial);
    /* Start writeback, to keep the final flush short. The kernel reports a writeback error only
     * once, so the result must be checked here. */
    return sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) == 0 ||
           fail_errno(error, "cannot write %s", partial);
}

static gboolean rebase(int fd, const Disk *disk, GError **error)
{
    static const char none[QCOW2_BACKING_FILE_BYTES];
    if (pwrite(fd, none, sizeof none, QCOW2_BACKING_FILE_OFFSET) != sizeof none)
        return fail_errno(error, "cannot write %s", disk->path);
    return headers_check(disk->path, FORMAT_QCOW2, G_MAXINT64, error) &&
           (!disk->base_path ||
            qemu_img_run(&(QemuImg){ 0 },
                         (const char *[]){ "rebase", "-u", "-f", "qcow2", "-b", disk->base_path,
                                           "-F", disk->base_format, disk->path, NULL },
                         error));
}

gboolean received_publish(const Disk *file, gint64 file_bytes, GError **error)
{
    g_autofree char *path = file_partial_path(file->path);
    Disk partial = *file;
    partial.path = path;
    g_auto(Descriptor) fd = open_partial(path);
    if (fd < 0 || ftruncate(fd, file_bytes) != 0)
        return fail_errno(error, "cannot write %s", path);
    if (g_strcmp0(file->format, "qcow2") == 0 && !rebase(fd, &partial, error))
        return FALSE;
    if (file->size_bytes && disk_read_size(&partial) != file->size_bytes)
        return fail(error, ERROR_INVALID, "%s does not have the disk's size", path);
    return disk_check_free_space(&partial, error) && disk_preallocate(&partial, error) &&
           file_publish(file->path, error);
}
