/* Whether this host's libvirt and folders can take an offered machine. */
#include <net/if.h>

#include "agent/migration/protocol/blockers.h"
#include "agent/migration/source/offer.h"
#include "agent/migration/target/check.h"
#include "disks/dir.h"
#include "vm/migration/compat.h"
#include "vm/migration/dst_xml.h"

static void look_at_libvirt(Welcome *welcome)
{
    json_t *obstacles = welcome->obstacles, *domain = json_at(welcome->offer, "domain");
    const MachinePlan *plan = welcome->plan;
    g_autoptr(GError) error = NULL;
    g_autoptr(virConnect) connection = connection_open(welcome->config->libvirt_uri, &error);
    obstacles_take(obstacles, "NotReady", &error);
    if (!connection)
        return;

    fitness_check_names(connection, plan, &error);
    obstacles_take(obstacles, welcome->is_unsettled ? OBSTACLE_BUSY : "NameTaken", &error);
    fitness_check_machine_type(connection, plan, &error);
    obstacles_take(obstacles, "MachineType", &error);
    fitness_check_firmware(connection, plan, domain, &error);
    obstacles_take(obstacles, "Firmware", &error);
    fitness_check_cpu(connection, plan, domain, &error);
    obstacles_take(obstacles, "CPU", &error);
}

static void look_at_shared(Welcome *welcome, const WelcomeFile *file, const char *folder)
{
    g_autofree char *probe =
        offer_probe_path(file->disk.path, json_text_at(welcome->offer, "probe"));
    if (!g_file_test(probe, G_FILE_TEST_EXISTS) ||
        !g_file_test(file->disk.path, G_FILE_TEST_EXISTS))
        obstacles_add(welcome->obstacles, "Sharing",
                      "the class of %s is marked as shared, but %s does not show what the source "
                      "writes; mount the same file system there",
                      file->label, folder);
}

static gint64 sum_room(const Welcome *welcome, const char *folder)
{
    gint64 bytes = 0;
    for (guint i = 0; i < welcome->files->len; i++) {
        const WelcomeFile *file = welcome->files->pdata[i];
        g_autofree char *own = g_path_get_dirname(file->disk.path);
        if (file->way != WAY_SHARED && g_str_equal(own, folder))
            bytes += file->disk.preallocated ? MIN(file->disk.size_bytes, G_MAXINT64 / 1024)
                                             : file->used_bytes;
    }
    return bytes;
}

static void look_at_file(Welcome *welcome, const WelcomeFile *file)
{
    g_autofree char *folder = g_path_get_dirname(file->disk.path);
    g_autoptr(GError) error = NULL;
    if (!file->is_cached && !folder_check_mark(folder, &error)) {
        obstacles_take(welcome->obstacles, "StorageClass", &error);
    } else if (file->way == WAY_SHARED) {
        look_at_shared(welcome, file, folder);
    } else if (!file->is_cached && g_file_test(file->disk.path, G_FILE_TEST_EXISTS)) {
        /* It may be the source's only copy, which either side's clean-up would remove. */
        obstacles_add(welcome->obstacles, welcome->is_unsettled ? OBSTACLE_BUSY : "Sharing",
                      "it has the file %s of %s already; if both hosts see that folder, the class "
                      "has to be marked as shared",
                      file->disk.path, file->label);
    } else {
        folder_require_room(folder, sum_room(welcome, folder), &error);
        obstacles_take(welcome->obstacles, "NoSpace", &error);
    }
}

void welcome_look_at_host(Welcome *welcome)
{
    const MachinePlan *plan = welcome->plan;
    if (!plan)
        return;
    look_at_libvirt(welcome);
    for (guint i = 0; i < welcome->files->len; i++)
        if (((WelcomeFile *)welcome->files->pdata[i])->disk.format)
            look_at_file(welcome, welcome->files->pdata[i]);
    if (plan->host.bridge && !if_nametoindex(plan->host.bridge))
        obstacles_add(welcome->obstacles, "Network", "its bridge %s does not exist",
                      plan->host.bridge);

    g_autoptr(GError) error = NULL;
    if (welcome->live && !welcome->has_other_devices)
        xmlFreeDoc(arrival_xml_adapt(json_text_at(welcome->offer, "domain.xml"), plan, &error));
    obstacles_take(welcome->obstacles, "Invalid", &error);
}
