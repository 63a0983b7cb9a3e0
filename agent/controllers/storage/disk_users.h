/* Finds the objects that claim, write to or copy a disk. */
#pragma once

#include "agent/runtime/runtime.h"

/* Returns the VMs that have claimed the disk. */
GPtrArray *disk_list_machines(const Runtime *runtime, const Volume *disk);

/* Returns the VM that is running with the disk or is waiting to restart, or NULL. */
const Vm *disk_find_writer(const Runtime *runtime, const Volume *disk);

/* Returns a VM, instance or attachment whose claim keeps `vm` from using the disk, or NULL. */
const Object *disk_find_other_user(const Runtime *runtime, const Volume *disk, const Vm *vm);

/* Returns a volume that is being copied from the disk, or NULL. `disk` may be NULL. */
const Volume *disk_find_reader(const Runtime *runtime, const Volume *disk);
/* Returns the link target that such a volume holds. */
char *disk_reading_target(const char *disk_key);
