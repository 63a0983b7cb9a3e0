#pragma once

#include "agent/reconcile.h"

#define DISK_SIZE "spec.persistentVolumeClaim.size"

/* For a disk whose file is there. It grows under a running guest, or else with qemu-img. The size
 * is recorded as `targetCapacity` first, and from then on the disk may have it. */
void disk_follow_size(Pass *pass, const char *path);

void disk_check_size(const json_t *status, const json_t *disk, Problems *problems);
