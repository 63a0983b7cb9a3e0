/* Ending the QEMU of the side that does not own the machine. */
#include <errno.h>
#include <unistd.h>

#include "agent/migration/record.h"
#include "vm/domain.h"

/* libvirt gives a destroyed domain's disks to root, and NFS may then refuse the other host's QEMU.
 */
gboolean record_end_domain(const char *uri, const json_t *record, const json_t *shared_files,
                           GError **error)
{
    g_autoptr(virConnect) connection = connection_open(uri, error);
    if (!connection)
        return FALSE;
    gboolean is_in_use =
        json_array_size(shared_files) && json_is_true(json_at(record, "spec.live"));
    QemuUser user = is_in_use ? connection_qemu_user(connection) : (QemuUser){ 0 };
    gboolean done =
        domain_power_off(connection, json_text_at(record, "spec.virtualMachineUID"), error);
    size_t i;
    json_t *path;
    json_array_foreach (shared_files, i, path)
        if (user.uid && chown(json_string_value(path), user.uid, user.gid) != 0)
            g_warning("cannot give %s to QEMU: %s", json_string_value(path), g_strerror(errno));
    return done;
}
