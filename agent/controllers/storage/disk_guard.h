#pragma once

#include "agent/runtime/agent_state.h"

/* Keeps the disks of a live instance, one that is not being deleted, from being deleted. Such a
 * deletion could only wait, and would take the data at some later time. Each function takes an
 * object of any kind, and leaves all but disks alone. */

/* The live instance that owns the disk or counts it among its own, or NULL. */
json_t *disk_guard_find_instance(const Agent *agent, const json_t *object);

/* For a client's request. Only a disk that its instance no longer uses can be given up. */
gboolean disk_guard_check_deletion(const Agent *agent, const json_t *object, GError **error);

/* Once that has passed: the instance lets go of the disk. */
void disk_guard_release(Agent *agent, const json_t *object);

/* Takes back a waiting deletion if a live instance has the disk, as when its class lists it again.
 * Returns the stored version if it has done so, and else NULL. */
json_t *disk_guard_cancel_deletion(Agent *agent, const json_t *object);
