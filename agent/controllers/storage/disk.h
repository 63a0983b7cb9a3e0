#pragma once

/* What the files of the VirtualDisk reconciler share. To the record of a volume it adds:
 *   staged           an import of its own lies in its work folder, with this format and size
 *   targetCapacity   it may have this size by now
 *   limits           those of its class; with limitsPending, a running guest may lack them
 *   discarded        its removal has begun
 *   keepsFile        it has moved, or may have, to another host, which shares the file
 *   retained         it is what a deletion has left, and no machine has had it since */

#include "agent/controllers/storage/volume.h"
#include "vm/plan.h"

#define DISK_SIZE "spec.persistentVolumeClaim.size"
#define DISK_CLASS "spec.persistentVolumeClaim.storageClassName"

/* disk_provision.c */
void disk_provision(ReconcileContext *ctx);

/* disk_growth.c: it grows under a running guest, or else with qemu-img. */
void disk_sync_size(ReconcileContext *ctx);
/* The size that it has, or may have by now. 0 for one that is not planned. */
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

/* What would become of it if a group or Recreate removed it. */
DiskRetention disk_retention_by_policy(const Agent *agent, const json_t *disk);
/* For one that is being deleted. */
gboolean disk_is_retained_on_deletion(const Agent *agent, const json_t *disk);
/* Hands the file to a disk of another name. Returns whether that is done. */
gboolean disk_retain(ReconcileContext *ctx);
/* For a disk that has been made. `is_ready` has the summary say that it is retained. */
void disk_sync_retention(ReconcileContext *ctx, gboolean is_ready);

/* disk.c */
void disk_dry_run_effects(DryRunEffects *effects, const json_t *edited);
