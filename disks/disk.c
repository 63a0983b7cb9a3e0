#include "disks/disk.h"

#include <sys/stat.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/qemu_img.h"

/* qcow2's limit with 64 KiB clusters. */
#define MOST_DISK_BYTES (GIB * 1024 * 2048)

gint64 disk_capacity(gint64 wanted_bytes, gint64 image_bytes, GError **error)
{
    gint64 capacity = quantity_round_up(wanted_bytes ? wanted_bytes : image_bytes, MIB);
    g_autofree char *wanted = quantity_format(wanted_bytes);
    g_autofree char *needed = quantity_format(quantity_round_up(image_bytes, MIB));
    if (capacity < image_bytes)
        return fail(error, ERROR_INVALID, "the disk's size is %s, and its image needs %s", wanted,
                    needed);
    if (capacity > MOST_DISK_BYTES)
        return fail(error, ERROR_INVALID, "the disk's size is %s, and the most is 2Pi", wanted);
    return capacity;
}

static gboolean create_file(const Disk *disk, const char *path, GError **error)
{
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, disk->size_bytes);
    if (!disk->base_path)
        return qemu_img_run((const char *[]){ "create", "-f", DISK_FORMAT, path, size, NULL },
                            error);
    /* -u: the base was inspected when it was imported. */
    return qemu_img_run((const char *[]){ "create", "-f", DISK_FORMAT, "-u", "-b", disk->base_path,
                                          "-F", disk->base_format, path, size, NULL },
                        error);
}

gboolean disk_create(const Disk *disk, GError **error)
{
    if (g_file_test(disk->path, G_FILE_TEST_EXISTS))
        return TRUE;

    g_autofree char *partial = file_partial_path(disk->path);
    unlink(partial);
    if (create_file(disk, partial, error) &&
        (chmod(partial, 0600) == 0 || fail_errno(error, "cannot protect %s", partial)) &&
        file_publish(disk->path, error))
        return TRUE;
    unlink(partial);
    return FALSE;
}

gboolean disk_grow(const Disk *disk, GError **error)
{
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, disk->size_bytes);
    return qemu_img_run((const char *[]){ "resize", "-f", DISK_FORMAT, disk->path, size, NULL },
                        error);
}
