/* Protects the disks of a live instance (one that is not being deleted) from deletion, which would
 * stay pending and then destroy the data at some later time. All functions but the last accept an
 * object of any kind, and ignore all but disks. */
#pragma once

#include "agent/runtime/runtime.h"

/* Returns the live instance that owns the disk or lists it in status.disks, or NULL. */
const Instance *disk_guard_find_instance(const Runtime *runtime, AnyObject any);

/* Checks a client's delete request. Only a disk that its instance no longer uses may be deleted. */
gboolean disk_guard_check_deletion(const Runtime *runtime, AnyObject any, GError **error);

/* Removes the disk from its instance's status.disks. Call it after disk_guard_check_deletion. */
void disk_guard_release(Runtime *runtime, AnyObject any);

/* Cancels a pending deletion if a live instance holds the disk, as when its class lists the disk
 * again. Returns the updated disk, or NULL if nothing was cancelled. */
const Object *disk_guard_cancel_deletion(Runtime *runtime, const Volume *disk);
