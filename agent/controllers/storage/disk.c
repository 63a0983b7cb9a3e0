/* The VirtualDisk reconciler. A disk is one file in a storage class, with one writer at a time. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_guard.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/importer.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/storage/volume_creation.h"
#include "api/quantity.h"
#include "base/text.h"

static void link_disk(const Volume *disk, Links *links)
{
    g_autofree char *key = object_key(disk);
    links_add(links, LINK_FOLLOWS, disk_reading_target(key));
    volume_link(disk, links);
    importer_link(disk, links);
}

static void report_users(ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) users = disk_list_machines(ctx->runtime, ctx->volume);
    VolumeStatus *status = &ctx->volume->status;
    typed_clear(&status->attached_to_virtual_machines);
    status->has_attached_to_virtual_machines = TRUE;
    gboolean in_use = FALSE;
    for (guint i = 0; i < users->len; i++) {
        const Vm *vm = users->pdata[i];
        gboolean mounted = typed_is_set(&vm->status.run);
        list_append(&status->attached_to_virtual_machines,
                    &(AttachedVm){ .name = object_name(vm), .mounted = mounted });
        in_use |= mounted;
    }
    condition_set(ctx->object, "InUse", in_use, in_use ? "AttachedToVirtualMachine" : "NotInUse",
                  NULL);
    if (users->len)
        typed_clear(&status->retained);
    if (in_use && !object_is_deleting(ctx->object))
        status->keeps_file = FALSE;

    const Volume *reader = disk_find_reader(ctx->runtime, ctx->volume);
    if (reader && object_kind(reader)->id == KIND_DISK_SNAPSHOT)
        condition_set(ctx->object, "Snapshotting", TRUE, "Snapshotting", NULL);
    else
        condition_remove(ctx->object, "Snapshotting");
}

static void reconcile_disk(ReconcileContext *ctx)
{
    volume_collect_creation(ctx);
    report_users(ctx);
    if (volume_is_provisioned(ctx->volume))
        volume_report(ctx);
    else
        disk_provision(ctx);

    gboolean is_ready =
        volume_is_provisioned(ctx->volume) && ctx->volume->status.phase == PHASE_READY;
    disk_sync_retention(ctx, is_ready);
    condition_set_from_summary(ctx->object, "Ready", is_ready);
    if (is_ready) {
        disk_sync_limits(ctx);
        disk_sync_size(ctx);
    }
}

static void admit_disk(const AdmissionContext *ctx, const Volume *before, const Volume *after,
                       Problems *problems)
{
    if (!before)
        return;
    if ((volume_is_planned(before) || typed_is_set(&before->status.staged)) &&
        !typed_equal(&before->spec.data_source, &after->spec.data_source))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the disk is provisioned; create another disk");
    if (!volume_is_planned(before))
        return;
    const char *class = after->spec.persistent_volume_claim.storage_class_name;
    if (!text_is_empty(class) && !text_equal(before->status.storage_class_name, class))
        problems_add(problems, SEVERITY_ERROR, "spec.persistentVolumeClaim.storageClassName",
                     "cannot be changed once the disk is provisioned; create another disk");

    disk_check_size(ctx->runtime, before, after, problems);
}

static gboolean clean_up_disk(ReconcileContext *ctx)
{
    /* Switching the class to Retain must not bring back a disk whose removal has begun. */
    if (!ctx->volume->status.discarded &&
        disk_is_retained_on_deletion(ctx->runtime, as_volume(ctx->stored)))
        return disk_retain(ctx);
    ctx->volume->status.discarded = TRUE;
    return volume_clean_up(ctx);
}

void disk_dry_run_effects(DryRunEffects *effects, const Volume *edited)
{
    gint64 old_bytes = disk_min_bytes(edited);
    gint64 bytes =
        quantity_round_up(quantity_bytes(edited->spec.persistent_volume_claim.size), MIB);
    g_autofree char *from = quantity_format(old_bytes), *to = quantity_format(bytes);
    if (old_bytes && bytes > old_bytes)
        effects_add(effects, edited, "Grow", "grow from %s to %s, which cannot be undone", from,
                    to);
}

static gboolean is_protected(const Runtime *runtime, const Volume *disk)
{
    return disk_guard_find_instance(runtime, disk) != NULL;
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
