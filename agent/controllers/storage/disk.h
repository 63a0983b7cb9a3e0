/* Declarations shared by the files of the VirtualDisk reconciler. A disk's status has the fields
 * listed in volume.h, and these:
 *   staged           the format and size of a finished import that is in the disk's work directory
 *   targetCapacity   the size of a resize that has begun, and may already have taken effect
 *   limits           the class's I/O limits; with limitsPending, a running guest may lack them
 *   discarded        the disk's removal has begun
 *   keepsFile        the disk has, or may have, migrated to another host that shares the file
 *   retained         the disk has the data of a deleted disk, and no VM has used it since */
#pragma once

#include "agent/controllers/storage/volume.h"
#include "vm/plan.h"

#define DISK_SIZE "spec.persistentVolumeClaim.size"
#define DISK_CLASS "spec.persistentVolumeClaim.storageClassName"

/* disk_provision.c */
void disk_provision(ReconcileContext *ctx);

/* disk_resize.c: grows a disk through libvirt if a guest is running, or else with qemu-img. */
void disk_sync_size(ReconcileContext *ctx);
/* Returns the larger of `capacity` and `targetCapacity`, or 0 if the disk is not planned. */
gint64 disk_min_bytes(const json_t *status);
void disk_check_size(const Agent *agent, const json_t *before, const json_t *after,
                     Problems *problems);

/* disk_limits.c */
DiskLimits disk_read_limits(const json_t *status);
void disk_sync_limits(ReconcileContext *ctx);

/* disk_retention.c */
typedef enum {
    DISK_RETENTION_NONE,
    DISK_RETENTION_PERMANENT,
    DISK_RETENTION_TEMPORARY,
} DiskRetention;

/* Returns how the disk would be retained if a group or a Recreate update deleted it. */
DiskRetention disk_retention_by_policy(const Agent *agent, const json_t *disk);
/* Checks whether a disk that is being deleted must be retained. */
gboolean disk_is_retained_on_deletion(const Agent *agent, const json_t *disk);
/* Transfers the file to a new VirtualDisk with another name. Returns TRUE once that is done. */
gboolean disk_retain(ReconcileContext *ctx);
/* Expires a retained disk. If `is_ready` is set, also reports the retention in the summary. */
void disk_sync_retention(ReconcileContext *ctx, gboolean is_ready);

/* disk.c */
void disk_dry_run_effects(DryRunEffects *effects, const json_t *edited);
