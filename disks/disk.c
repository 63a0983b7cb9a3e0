#include "disks/disk.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "disks/dir.h"
#include "disks/qemu_img.h"

/* qcow2's limit with 64 KiB clusters. */
#define MAX_DISK_BYTES (GIB * 1024 * 2048)

enum {
    QCOW2_SIZE_OFFSET = 24,
};

void disk_clear(Disk *disk)
{
    g_clear_pointer(&disk->path, g_free);
    g_clear_pointer(&disk->base_path, g_free);
}

gint64 disk_capacity(gint64 wanted_bytes, gint64 image_bytes, GError **error)
{
    gint64 capacity = quantity_round_up(wanted_bytes ? wanted_bytes : image_bytes, MIB);
    g_autofree char *wanted = quantity_format(wanted_bytes);
    g_autofree char *needed = quantity_format(quantity_round_up(image_bytes, MIB));
    if (capacity < image_bytes)
        return fail(error, ERROR_INVALID, "the disk's size is %s, and its image needs %s", wanted,
                    needed);
    if (capacity > MAX_DISK_BYTES)
        return fail(error, ERROR_INVALID, "the disk's size is %s, and the maximum is 2Pi", wanted);
    return capacity;
}

gint64 disk_used_bytes(const char *path)
{
    struct stat file;
    return path && lstat(path, &file) == 0 ? file.st_blocks * 512 : 0;
}

static gboolean is_raw(const Disk *disk)
{
    return g_str_equal(disk->format, "raw");
}

/* qcow2 takes 10 bytes for each cluster of 64 KiB, and a few clusters more. */
static gint64 full_file_bytes(const Disk *disk)
{
    return disk->size_bytes + (is_raw(disk) ? 0 : disk->size_bytes / 6000 + MIB);
}

static gboolean resize(const Disk *disk, const char *path, GError **error)
{
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, disk->size_bytes);
    return qemu_img_run(&(QemuImg){ 0 },
                        (const char *[]){ "resize", "-f", disk->format, path, size, NULL }, error);
}

static gboolean create_empty(const Disk *disk, const char *path, GError **error)
{
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, disk->size_bytes);
    const char *allocation = disk->preallocated ? "preallocation=falloc" : "preallocation=off";
    /* -u skips opening the base, which was validated when it was imported. */
    return qemu_img_run(&(QemuImg){ 0 },
                        (const char *[]){ "create", "-f", disk->format, "-o", allocation, path,
                                          size, disk->base_path ? "-u" : NULL, "-b",
                                          disk->base_path, "-F", disk->base_format, NULL },
                        error);
}

/* Returns FALSE if the file system lacks reflinks, or the files are on different file systems. */
static gboolean reflink(const Disk *disk, const Disk *source, int fd)
{
    if (disk->preallocated || !g_str_equal(disk->format, source->format) ||
        g_strcmp0(disk->base_path, source->base_path) != 0)
        return FALSE;
    g_auto(Descriptor) from = open(source->path, O_RDONLY | O_CLOEXEC);
    return from >= 0 && ioctl(fd, FICLONE, from) == 0;
}

static gboolean copy(const Disk *disk, const Disk *source, const char *path, const QemuImg *options,
                     GError **error)
{
    /* With -B, clusters that the source reads from its base stay unallocated in the copy. */
    return qemu_img_run(options,
                        (const char *[]){ "convert", "-p", "-n", "-f", source->format, "-O",
                                          disk->format, source->path, path,
                                          disk->base_path ? "-B" : "--target-is-zero",
                                          disk->base_path, "-F", disk->base_format, NULL },
                        error);
}

static gboolean fill(const Disk *disk, const Disk *source, const char *path, const QemuImg *options,
                     GError **error)
{
    if (!dir_require_free_space(options->dir, 0, error))
        return FALSE;
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot create %s", path);
    if (source->path && reflink(disk, source, fd))
        return disk->size_bytes == source->size_bytes || resize(disk, path, error);

    /* A lower bound for the copy's size. qemu_img_run monitors free space during the copy. */
    gint64 bytes = disk->preallocated     ? full_file_bytes(disk)
                   : source->preallocated ? 0
                                          : disk_used_bytes(source->path);
    return dir_require_free_space(options->dir, bytes, error) && create_empty(disk, path, error) &&
           (!source->path || copy(disk, source, path, options, error));
}

gboolean disk_create(const Disk *disk, const Disk *source, Progress *progress,
                     GCancellable *cancellable, GError **error)
{
    if (g_file_test(disk->path, G_FILE_TEST_EXISTS))
        return TRUE;

    g_autofree char *dir = g_path_get_dirname(disk->path);
    g_autofree char *partial = file_partial_path(disk->path);
    QemuImg options = { cancellable, .dir = dir, .progress = progress };
    unlink(partial);
    if (fill(disk, source, partial, &options, error) && file_publish(disk->path, error))
        return TRUE;
    file_remove(disk->path, NULL);
    return FALSE;
}

gint64 disk_read_size(const Disk *disk)
{
    g_auto(Descriptor) fd = open(disk->path, O_RDONLY | O_CLOEXEC);
    gint64 size = 0;
    if (fd < 0 || is_raw(disk))
        return fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    return pread(fd, &size, sizeof size, QCOW2_SIZE_OFFSET) == sizeof size ? GINT64_FROM_BE(size)
                                                                           : -1;
}

static void append_line(const char *line, gpointer text)
{
    g_string_append(text, line);
}

gboolean disk_examine(Disk *disk, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!qemu_img_run(&(QemuImg){ .read_line = append_line, .data = text },
                      (const char *[]){ "info", "--output=json", "--force-share", "-f",
                                        disk->format, disk->path, NULL },
                      error))
        return FALSE;
    g_autoptr(json_t) info = json_parse(text->str, text->len, error);
    disk->size_bytes = json_integer_at(info, "virtual-size");
    disk->base_path = g_strdup(json_text_at(info, "backing-filename"));
    disk->base_format = g_intern_string(json_text_at(info, "backing-filename-format"));
    return info != NULL;
}

gboolean disk_grow(const Disk *disk, GError **error)
{
    return resize(disk, disk->path, error);
}

gboolean disk_check_free_space(const Disk *disk, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(disk->path);
    return !disk->preallocated ||
           dir_require_free_space(dir, MAX(full_file_bytes(disk) - disk_used_bytes(disk->path), 0),
                                  error);
}

gboolean disk_preallocate(const Disk *disk, GError **error)
{
    if (!disk->preallocated)
        return TRUE;
    /* QEMU appends new qcow2 clusters to the file, so their space is allocated beyond its end. */
    g_auto(Descriptor) fd = open(disk->path, O_WRONLY | O_CLOEXEC);
    return (fd >= 0 &&
            fallocate(fd, is_raw(disk) ? 0 : FALLOC_FL_KEEP_SIZE, 0, full_file_bytes(disk)) == 0) ||
           fail_errno(error, "cannot preallocate %s", disk->path);
}
