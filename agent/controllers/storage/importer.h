/* Fetches the dataSource of an image or disk into the object's work directory. The importer keeps
 * its state in the task's cache. */
#pragma once

#include "agent/runtime/reconcile.h"
#include "disks/image/import.h"

void importer_link(const Volume *volume, Links *links);

/* Returns the import once it has succeeded. Until then, reports its progress and returns NULL. */
const Import *importer_advance(ReconcileContext *ctx);

/* Frees the import. Call it once the result is recorded in the status. */
void importer_forget(ReconcileContext *ctx);

/* Returns the non-blocking write end of a pipe for the upload, or -1. Commits the phase
 * Provisioning first, so that the client cannot mistake an earlier failure for its own. */
int importer_accept_upload(Runtime *runtime, const Volume *volume, gint64 bytes, GError **error);
