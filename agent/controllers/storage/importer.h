#pragma once

#include "agent/runtime/reconcile.h"
#include "disks/image/import.h"

/* Fetches the dataSource of an image or a disk into the object's work folder. It has the task's
 * memory. */

void importing_link(const json_t *volume, Links *links);

/* Returns the import once it has succeeded, and until then reports how it stands. */
const Import *importing_advance(Pass *pass);

/* Once its result is recorded. */
void importing_forget(Pass *pass);

/* Returns a pipe that takes the upload's bytes without blocking, or -1. It commits the phase
 * Provisioning, so that the sender cannot take an earlier failure for its own. */
int importing_accept_upload(Agent *agent, const json_t *volume, gint64 bytes, GError **error);
