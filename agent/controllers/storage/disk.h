/* Declarations shared by the files of the VirtualDisk reconciler. */
#pragma once

#include "agent/controllers/storage/volume.h"
#include "vm/plan.h"

/* disk_provision.c */
void disk_provision(ReconcileContext *ctx);

/* disk_resize.c: grows a disk through libvirt if a guest is running, or else with qemu-img. */
void disk_sync_size(ReconcileContext *ctx);
/* Returns the larger of `capacity` and `targetCapacity`, or 0 for NULL or an unplanned disk. */
gint64 disk_min_bytes(const Volume *disk);
void disk_check_size(const Runtime *runtime, const Volume *before, const Volume *after,
                     Problems *problems);

/* disk_limits.c */
DiskLimits disk_read_limits(const Volume *disk);
void disk_sync_limits(ReconcileContext *ctx);

/* disk_retention.c */
typedef enum {
    DISK_RETENTION_NONE,
    DISK_RETENTION_PERMANENT,
    DISK_RETENTION_TEMPORARY,
} DiskRetention;

/* Returns how the disk would be retained if a group or a Recreate update deleted it. */
DiskRetention disk_retention_by_policy(const Runtime *runtime, const Volume *disk);
/* Checks whether a disk that is being deleted must be retained. */
gboolean disk_is_retained_on_deletion(const Runtime *runtime, const Volume *disk);
/* Transfers the file to a new VirtualDisk with another name. Returns TRUE once that is done. */
gboolean disk_retain(ReconcileContext *ctx);
/* Expires a retained disk. If `is_ready` is set, also reports the retention in the summary. */
void disk_sync_retention(ReconcileContext *ctx, gboolean is_ready);

/* disk.c */
void disk_dry_run_effects(DryRunEffects *effects, const Volume *edited);
