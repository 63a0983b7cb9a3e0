#include "disks/dir.h"

#include <errno.h>
#include <gio/gunixmounts.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"

gboolean dir_check_marker(const char *dir, GError **error)
{
    g_autofree char *marker = g_build_filename(dir, DIR_MARKER, NULL);
    if (access(marker, F_OK) == 0)
        return TRUE;
    if (errno != ENOENT)
        return fail_errno(error, "cannot reach %s", dir);
    return fail(error, ERROR_NOT_FOUND,
                "%s has lost its file " DIR_MARKER ", so its file system seems not to be mounted",
                dir);
}

/* Keeps the first use from mistaking an empty mount point for the storage directory. */
static gboolean check_fstab(const char *dir, GError **error)
{
    g_autofree char *inside = g_strconcat(dir, "/", NULL);
    g_autolist(GUnixMountPoint) points = g_unix_mount_points_get(NULL);
    for (GList *each = points; each; each = each->next) {
        const char *point = g_unix_mount_point_get_mount_path(each->data);
        g_autofree char *prefix = g_strconcat(point, "/", NULL);
        if (!g_str_has_prefix(inside, prefix))
            continue;
        g_autoptr(GUnixMountEntry) mounted = g_unix_mount_at(point, NULL);
        if (!mounted)
            return fail(error, ERROR_FAILED, "%s is in /etc/fstab, and is not mounted", point);
    }
    return TRUE;
}

static gboolean write_if_missing(const char *path, const char *text, GError **error)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) ||
           g_file_set_contents_full(path, text, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0644, error);
}

gboolean dir_adopt(const char *dir, const char *known_dir, GError **error)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, dir, -1);
    g_autofree char *known_path = g_build_filename(known_dir, name, NULL);
    g_autofree char *marker = g_build_filename(dir, DIR_MARKER, NULL);
    if (g_file_test(known_path, G_FILE_TEST_EXISTS))
        return dir_check_marker(dir, error);
    return check_fstab(dir, error) &&
           (g_file_test(dir, G_FILE_TEST_IS_DIR) ||
            fail(error, ERROR_FAILED, "the directory %s does not exist", dir)) &&
           write_if_missing(marker, "dvpnode uses this directory only while this file is in it.\n",
                            error) &&
           write_if_missing(known_path, dir, error);
}

static gint64 free_bytes_of(const struct statvfs *system)
{
    return (gint64)(system->f_bavail * system->f_frsize);
}

static gint64 reserved_bytes_of(const struct statvfs *system)
{
    return MIN(GIB, (gint64)(system->f_blocks * system->f_frsize / 20));
}

gint64 dir_free_bytes(const char *dir)
{
    struct statvfs system;
    return statvfs(dir, &system) == 0 ? free_bytes_of(&system) : -1;
}

FileSystem dir_file_system(const char *dir)
{
    struct statvfs system;
    struct stat entry;
    if (statvfs(dir, &system) != 0 || stat(dir, &entry) != 0)
        return (FileSystem){ 0 };
    fsblkcnt_t blocks = system.f_blocks - (system.f_bfree - system.f_bavail);
    return (FileSystem){ (gint64)(blocks * system.f_frsize), entry.st_dev,
                         free_bytes_of(&system) - reserved_bytes_of(&system) };
}

gboolean dir_require_free_space(const char *dir, gint64 bytes, GError **error)
{
    struct statvfs system;
    if (statvfs(dir, &system) != 0)
        return fail_errno(error, "cannot reach %s", dir);
    gint64 free_bytes = free_bytes_of(&system), reserved_bytes = reserved_bytes_of(&system);
    if (free_bytes - reserved_bytes >= bytes)
        return TRUE;

    g_autofree char *available = quantity_format_roughly(free_bytes);
    g_autofree char *reserved = quantity_format_roughly(reserved_bytes);
    g_autofree char *needed = quantity_format_roughly(bytes);
    return fail(error, ERROR_FAILED,
                "there is not enough space in %s: %s is free, %s is kept for running guests%s%s; "
                "see dvpnode inspect storage",
                dir, available, reserved, bytes ? ", and this needs " : "", bytes ? needed : "");
}
