/* The VirtualDisk reconciler. A disk is one file in a storage class, with one writer at a time. */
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
    importer_link(disk, links);
}

static void report_users(ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) users = disk_list_machines(ctx->agent, ctx->object);
    json_t *machines = json_array();
    gboolean in_use = FALSE;
    for (guint i = 0; i < users->len; i++) {
        gboolean mounted = json_at(users->pdata[i], "status.run") != NULL;
        json_array_append_new(
            machines,
            json_pack("{s:s, s:b}", "name", object_name(users->pdata[i]), "mounted", mounted));
        in_use |= mounted;
    }
    json_put(ctx->status, "attachedToVirtualMachines", machines);
    condition_set(ctx->status, "InUse", in_use, in_use ? "AttachedToVirtualMachine" : "NotInUse",
                  NULL);
    if (users->len)
        json_put(ctx->status, "retained", NULL);
    if (in_use && !object_is_deleting(ctx->object))
        json_put(ctx->status, "keepsFile", NULL);

    json_t *reader = disk_find_reader(ctx->agent, ctx->object);
    if (reader && object_kind(reader)->id == KIND_DISK_SNAPSHOT)
        condition_set(ctx->status, "Snapshotting", TRUE, "Snapshotting", NULL);
    else
        condition_remove(ctx->status, "Snapshotting");
}

static void reconcile_disk(ReconcileContext *ctx)
{
    volume_collect_creation(ctx);
    report_users(ctx);
    if (volume_is_provisioned(ctx->status))
        volume_report(ctx, "PVCLost");
    else
        disk_provision(ctx);

    gboolean is_ready =
        volume_is_provisioned(ctx->status) && json_text_is(ctx->status, "phase", "Ready");
    disk_sync_retention(ctx, is_ready);
    condition_set_from_summary(ctx->status, "Ready", is_ready);
    if (is_ready) {
        disk_sync_limits(ctx);
        disk_sync_size(ctx);
    }
}

static void admit_disk(const Agent *agent, const json_t *before, const json_t *after,
                       Problems *problems)
{
    json_t *status = json_at(before, "status");
    if ((volume_is_planned(status) || json_at(status, "staged")) &&
        !json_same_at(before, after, "spec.dataSource"))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the disk is provisioned; create another disk");
    if (!volume_is_planned(status))
        return;
    const char *class = json_text_at(after, DISK_CLASS);
    if (!text_is_empty(class) && !json_text_is(status, "storageClassName", class))
        problems_add(problems, SEVERITY_ERROR, DISK_CLASS,
                     "cannot be changed once the disk is provisioned; create another disk");

    disk_check_size(agent, before, after, problems);
}

static gboolean clean_up_disk(ReconcileContext *ctx)
{
    /* Switching the class to Retain must not bring back a disk whose removal has begun. */
    if (!json_at(ctx->status, "discarded") && disk_is_retained_on_deletion(ctx->agent, ctx->object))
        return disk_retain(ctx);
    json_put(ctx->status, "discarded", json_true());
    return volume_clean_up(ctx);
}

void disk_dry_run_effects(DryRunEffects *effects, const json_t *edited)
{
    gint64 old_bytes = disk_min_bytes(json_at(edited, "status"));
    gint64 bytes = quantity_round_up(quantity_bytes(json_text_at(edited, DISK_SIZE)), MIB);
    g_autofree char *from = quantity_format(old_bytes), *to = quantity_format(bytes);
    if (old_bytes && bytes > old_bytes)
        effects_add(effects, edited, "Grow", "grow from %s to %s, which cannot be undone", from,
                    to);
}

static gboolean is_protected(const Agent *agent, const json_t *disk)
{
    return disk_guard_find_instance(agent, disk) != NULL;
}

const Reconciler disk_reconciler = {
    .link = link_disk,
    .admit = admit_disk,
    .dry_run_effects = disk_dry_run_effects,
    .is_protected = is_protected,
    .cancel_deletion = disk_guard_cancel_deletion,
    .reconcile = reconcile_disk,
    .clean_up = clean_up_disk,
};
