/* Destroys the domain on the host that does not own the VM, and protects its shared disks. */
#include "vm/libvirt/domain.h"
#include "agent/migration/protocol/migration.h"
#include "vm/libvirt/ownership.h"
#include "vm/migration/src.h"

static gboolean would_chown_files(const DomainHandle *handle, const TextList *shared_files)
{
    list_foreach (path, shared_files)
        if (handle_is_active(handle) && ownership_is_managed_by_libvirt(handle, *path))
            return TRUE;
    return FALSE;
}

void migration_restore_shared_owner(const char *uri, const Migration *migration,
                                    const TextList *shared_files)
{
    if (!shared_files->len || !migration->spec.live)
        return;
    g_autoptr(virConnect) connection = connection_open(uri, NULL);
    if (!connection)
        return;
    list_foreach (path, shared_files) {
        g_autoptr(GError) error = NULL;
        if (!ownership_recover_file(connection, *path, &error))
            g_warning("%s", error->message);
    }
}

gboolean migration_destroy_domain(const char *uri, const Migration *migration,
                                  const TextList *shared_files, GError **error)
{
    const char *uuid = migration->spec.virtual_machine_uid;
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
