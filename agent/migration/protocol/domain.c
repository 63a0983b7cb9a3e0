/* Destroys the domain on the host that does not own the VM, and protects its shared disks. */
#include "vm/libvirt/domain.h"
#include "agent/migration/protocol/migration.h"
#include "vm/libvirt/ownership.h"
#include "vm/migration/src.h"

static gboolean would_chown_files(const DomainHandle *handle, const json_t *shared_files)
{
    size_t i;
    json_t *path;
    json_array_foreach (shared_files, i, path)
        if (handle_is_active(handle) &&
            ownership_is_managed_by_libvirt(handle, json_string_value(path)))
            return TRUE;
    return FALSE;
}

void migration_restore_shared_owner(const char *uri, const json_t *migration,
                                    const json_t *shared_files)
{
    if (!json_array_size(shared_files) || !json_is_true(json_at(migration, "spec.live")))
        return;
    g_autoptr(virConnect) connection = connection_open(uri, NULL);
    size_t i;
    json_t *path;
    json_array_foreach (connection ? shared_files : NULL, i, path) {
        g_autoptr(GError) error = NULL;
        if (!ownership_recover_file(connection, json_string_value(path), &error))
            g_warning("%s", error->message);
    }
}

gboolean migration_destroy_domain(const char *uri, const json_t *migration,
                                  const json_t *shared_files, GError **error)
{
    const char *uuid = json_text_at(migration, "spec.virtualMachineUID");
    g_autoptr(virConnect) connection = connection_open(uri, error);
    g_auto(DomainHandle) handle = { 0 };
    if (!connection || !handle_lookup(connection, uuid, &handle, error))
        return FALSE;
    if (would_chown_files(&handle, shared_files))
        migration_src_end_as_migrated(&handle);
    gboolean done = domain_destroy(connection, uuid, error);
    migration_restore_shared_owner(uri, migration, shared_files);
    return done;
}
