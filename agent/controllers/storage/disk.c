/* VirtualDisk: one file in a storage class, which one machine at a time writes to. */

#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_guard.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/importer.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/storage/volume_creation.h"
#include "api/quantity.h"
#include "base/text.h"

static void link_disk(const json_t *disk, Links *links)
{
    g_autofree char *key = object_key(disk);
    links_add(links, LINK_FOLLOWS, disk_reading_target(key));
    volume_link(disk, links);
    importing_link(disk, links);
}

static void report_users(Pass *pass)
{
    g_autoptr(GPtrArray) users = disk_list_machines(pass->agent, pass->object);
    json_t *machines = json_array();
    gboolean in_use = FALSE;
    for (guint i = 0; i < users->len; i++) {
        gboolean mounted = json_at(users->pdata[i], "status.run") != NULL;
        json_array_append_new(
            machines,
            json_pack("{s:s, s:b}", "name", object_name(users->pdata[i]), "mounted", mounted));
        in_use |= mounted;
    }
    json_put(pass->status, "attachedToVirtualMachines", machines);
    condition_set(pass->status, "InUse", in_use, in_use ? "AttachedToVirtualMachine" : "NotInUse",
                  NULL);
    if (users->len)
        json_put(pass->status, "retained", NULL);
    if (in_use && !object_is_deleting(pass->object))
        json_put(pass->status, "keepsFile", NULL);

    json_t *reader = disk_find_reader(pass->agent, pass->object);
    if (reader && object_kind(reader)->id == KIND_DISK_SNAPSHOT)
        condition_set(pass->status, "Snapshotting", TRUE, "Snapshotting", NULL);
    else
        condition_remove(pass->status, "Snapshotting");
}

static void reconcile_disk(Pass *pass)
{
    volume_take_creation(pass);
    report_users(pass);
    if (volume_is_provisioned(pass->status))
        volume_report(pass, "PVCLost");
    else
        disk_provision(pass);

    gboolean is_ready =
        volume_is_provisioned(pass->status) && json_text_is(pass->status, "phase", "Ready");
    disk_follow_retention(pass, is_ready);
    condition_set_from_summary(pass->status, "Ready", is_ready);
    if (is_ready) {
        disk_follow_limits(pass);
        disk_follow_size(pass);
    }
}

static void admit_disk(const Agent *agent, const json_t *before, const json_t *after,
                       Problems *problems)
{
    json_t *status = json_at(before, "status");
    if ((volume_is_planned(status) || json_at(status, "staged")) &&
        !json_same_at(before, after, "spec.dataSource"))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the disk is made; create another disk");
    if (!volume_is_planned(status))
        return;
    const char *class = json_text_at(after, DISK_CLASS);
    if (!text_is_empty(class) && !json_text_is(status, "storageClassName", class))
        problems_add(problems, SEVERITY_ERROR, DISK_CLASS,
                     "cannot be changed once the disk is made; create another disk");

    disk_check_size(agent, before, after, problems);
}

static gboolean clean_up_disk(Pass *pass)
{
    /* A class that comes to retain its disks cannot bring back one whose removal has begun. */
    if (!json_at(pass->status, "discarded") && disk_outlasts_deletion(pass->agent, pass->object))
        return disk_retain(pass);
    json_put(pass->status, "discarded", json_true());
    return volume_clean_up(pass);
}

void forecast_disk(Forecast *forecast, const json_t *edited)
{
    gint64 had = disk_min_bytes(json_at(edited, "status"));
    gint64 bytes = quantity_round_up(quantity_bytes(json_text_at(edited, DISK_SIZE)), MIB);
    g_autofree char *from = quantity_format(had), *to = quantity_format(bytes);
    if (had && bytes > had)
        forecast_add(forecast, edited, "Grow", "grow from %s to %s, which cannot be undone", from,
                     to);
}

static gboolean is_protected(const Agent *agent, const json_t *disk)
{
    return disk_guard_find_instance(agent, disk) != NULL;
}

const Reconciler disk_reconciler = {
    .link = link_disk,
    .admit = admit_disk,
    .forecast = forecast_disk,
    .is_protected = is_protected,
    .cancel_deletion = disk_guard_cancel_deletion,
    .reconcile = reconcile_disk,
    .clean_up = clean_up_disk,
};
