#include "vm/libvirt/ownership.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"

static gboolean chown_to_qemu(virConnect *connection, const char *path, gboolean only_from_root,
                              GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return fail_errno(error, "cannot find the shared disk %s", path);
    if (only_from_root && file.st_uid != 0)
        return TRUE;
    /* No chown is needed if QEMU runs as root. */
    QemuUser user = connection_qemu_user(connection);
    if (!user.uid || file.st_uid == user.uid || chown(path, user.uid, user.gid) == 0)
        return TRUE;
    return errno == EPERM || errno == EINVAL || errno == EOPNOTSUPP ||
           fail_errno(error, "cannot give the shared disk %s to QEMU's user", path);
}

gboolean ownership_chown_disk(virConnect *connection, const PlanDisk *disk, GError **error)
{
    return !disk->is_shared || chown_to_qemu(connection, disk->path, FALSE, error);
}

gboolean ownership_recover_file(virConnect *connection, const char *path, GError **error)
{
    return chown_to_qemu(connection, path, TRUE, error);
}

gboolean ownership_is_managed_by_libvirt(const DomainHandle *handle, const char *path)
{
    g_auto(GStrv) paths = xml_query_all(
        handle->xml,
        "/domain/devices/disk/source[not(seclabel[@model='dac']/@relabel='no')]/@file");
    return g_strv_contains((const char *const *)paths, path);
}
