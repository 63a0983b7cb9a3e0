#pragma once

/* What the files of the VirtualDisk reconciler share. To the record of a volume it adds:
 *   staged           an import of its own lies in its work folder, with this format and size
 *   targetCapacity   it may have this size by now
 *   limits           those of its class; with limitsPending, a running guest may lack them
 *   discarded        its removal has begun
 *   keepsFile        it has moved to another host, which shares the file
 *   retained         it is what a deletion has left, and no machine has had it since */

#include "agent/volume.h"
#include "vm/plan.h"

#define DISK_SIZE "spec.persistentVolumeClaim.size"
#define DISK_CLASS "spec.persistentVolumeClaim.storageClassName"

/* disk_provision.c */
void disk_provision(Pass *pass);

/* disk_growth.c: it grows under a running guest, or else with qemu-img. */
void disk_follow_size(Pass *pass);
void disk_check_size(const Agent *agent, const json_t *status, const json_t *disk,
                     Problems *problems);

/* disk_limits.c */
DiskLimits disk_read_limits(const json_t *status);
void disk_follow_limits(Pass *pass);

/* disk_retention.c */
gboolean disk_outlasts_deletion(const Agent *agent, const json_t *disk);
/* Hands the file to a disk of another name. Returns whether that is done. */
gboolean disk_retain(Pass *pass);
