#pragma once

#include "agent/runtime/reconcile.h"
#include "disks/image/import.h"

/* Fetches the dataSource of an image or a disk into the object's work folder. It has the task's
 * memory. */

void importer_link(const json_t *volume, Links *links);

/* Returns the import once it has succeeded, and until then reports how it stands. */
const Import *importer_advance(ReconcileContext *ctx);

/* Once its result is recorded. */
void importer_forget(ReconcileContext *ctx);

/* Returns a pipe that takes the upload's bytes without blocking, or -1. It commits the phase
 * Provisioning, so that the sender cannot take an earlier failure for its own. */
int importer_accept_upload(Agent *agent, const json_t *volume, gint64 bytes, GError **error);
