/* Checks an offered VM against this host's libvirt, storage directories and bridge. */
#include <net/if.h>

#include "agent/migration/source/offer.h"
#include "agent/migration/target/check.h"
#include "disks/dir.h"
#include "model/migration_blockers.h"
#include "vm/migration/compat.h"
#include "vm/migration/dst_xml.h"

static void check_libvirt(IncomingCheck *check)
{
    MigrationBlockerList *blockers = &check->blockers;
    const RunningDomain *domain = &check->offer.domain;
    const MachinePlan *plan = check->plan;
    g_autoptr(GError) error = NULL;
    g_autoptr(virConnect) connection = connection_open(check->config->libvirt_uri, &error);
    blockers_add_error(blockers, BLOCKER_NOT_READY, &error);
    if (!connection)
        return;

    compat_check_names(connection, plan, &error);
    blockers_add_error(blockers, check->is_unsettled ? BLOCKER_BUSY : "NameTaken", &error);
    compat_check_machine_type(connection, plan, &error);
    blockers_add_error(blockers, "MachineType", &error);
    compat_check_firmware(connection, plan, domain, &error);
    blockers_add_error(blockers, "Firmware", &error);
    compat_check_cpu(connection, plan, domain, &error);
    blockers_add_error(blockers, "CPU", &error);
}

static void check_shared_file(IncomingCheck *check, const IncomingFile *file, const char *dir)
{
    g_autofree char *probe = offer_probe_path(file->disk.path, check->offer.probe);
    if (!g_file_test(probe, G_FILE_TEST_EXISTS) ||
        !g_file_test(file->disk.path, G_FILE_TEST_EXISTS))
        blockers_add(&check->blockers, "Sharing",
                     "the class of %s is marked as shared, but %s does not show what the source "
                     "writes; mount the same file system there",
                     file->label, dir);
}

static gint64 required_bytes(const IncomingCheck *check, const char *dir)
{
    gint64 bytes = 0;
    for (guint i = 0; i < check->files->len; i++) {
        const IncomingFile *file = check->files->pdata[i];
        g_autofree char *file_dir = g_path_get_dirname(file->disk.path);
        if (file->method != TRANSFER_SHARED && g_str_equal(file_dir, dir))
            bytes += file->disk.preallocated ? MIN(file->disk.size_bytes, G_MAXINT64 / 1024)
                                             : file->used_bytes;
    }
    return bytes;
}

static void check_file(IncomingCheck *check, const IncomingFile *file)
{
    g_autofree char *dir = g_path_get_dirname(file->disk.path);
    g_autoptr(GError) error = NULL;
    if (!file->is_cached && !dir_check_marker(dir, &error)) {
        blockers_add_error(&check->blockers, "StorageClass", &error);
    } else if (file->method == TRANSFER_SHARED) {
        check_shared_file(check, file, dir);
    } else if (!file->is_cached && g_file_test(file->disk.path, G_FILE_TEST_EXISTS)) {
        /* The file may be the source's only copy, which either host's cleanup would remove. */
        blockers_add(&check->blockers, check->is_unsettled ? BLOCKER_BUSY : "Sharing",
                     "it has the file %s of %s already; if both hosts see that directory, the "
                     "class has to be marked as shared",
                     file->disk.path, file->label);
    } else {
        dir_require_free_space(dir, required_bytes(check, dir), &error);
        blockers_add_error(&check->blockers, "NoSpace", &error);
    }
}

void incoming_check_host(IncomingCheck *check)
{
    const MachinePlan *plan = check->plan;
    if (!plan)
        return;
    check_libvirt(check);
    for (guint i = 0; i < check->files->len; i++)
        if (((IncomingFile *)check->files->pdata[i])->disk.format)
            check_file(check, check->files->pdata[i]);
    for (guint i = 0; i < plan->nics->len; i++) {
        const char *bridge = g_array_index(plan->nics, PlanNic, i).bridge;
        if (bridge && !if_nametoindex(bridge))
            blockers_add(&check->blockers, "Network", "its bridge %s does not exist", bridge);
    }

    g_autoptr(GError) error = NULL;
    if (check->offer.live && !check->has_other_devices)
        xmlFreeDoc(migration_dst_adapt_xml(check->offer.domain.xml, plan, &error));
    blockers_add_error(&check->blockers, "Invalid", &error);
}
