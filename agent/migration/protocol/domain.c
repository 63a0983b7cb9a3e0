/* Ending the QEMU of the side that does not own the machine. */
#include "vm/libvirt/domain.h"
#include "agent/migration/protocol/migration.h"
#include "vm/libvirt/ownership.h"
#include "vm/migration/src.h"

static gboolean would_take_files(const Found *found, const json_t *shared_files)
{
    size_t i;
    json_t *path;
    json_array_foreach (shared_files, i, path)
        if (found_is_active(found) && ownership_is_libvirts(found, json_string_value(path)))
            return TRUE;
    return FALSE;
}

void record_keep_shared_owner(const char *uri, const json_t *record, const json_t *shared_files)
{
    if (!json_array_size(shared_files) || !json_is_true(json_at(record, "spec.live")))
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

gboolean record_end_domain(const char *uri, const json_t *record, const json_t *shared_files,
                           GError **error)
{
    const char *uuid = json_text_at(record, "spec.virtualMachineUID");
    g_autoptr(virConnect) connection = connection_open(uri, error);
    g_auto(Found) found = { 0 };
    if (!connection || !found_by_uuid(connection, uuid, &found, error))
        return FALSE;
    if (would_take_files(&found, shared_files))
        departure_end_as_migrated(&found);
    gboolean done = domain_power_off(connection, uuid, error);
    record_keep_shared_owner(uri, record, shared_files);
    return done;
}
