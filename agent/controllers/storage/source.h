/* Finds and claims the source that a volume is created from: the target of its ObjectRef, or a
 * snapshot's disk. The claims are `awaits` and `reading` in the volume's status. */
#pragma once

#include "agent/runtime/reconcile.h"

void source_link(const Volume *volume, Links *links);

/* Returns the source if it is ready. Otherwise reports why not, and returns NULL. */
const Volume *source_find(ReconcileContext *ctx);

/* Returns the VM that writes to the source, or NULL. Changes to that VM then enqueue the volume. */
const Vm *source_follow_writer(ReconcileContext *ctx, const Volume *source);

/* Checks that the source is not being written to or resized, and reports the cause if it is. */
gboolean source_is_idle(ReconcileContext *ctx, const Volume *source);

void source_begin_reading(ReconcileContext *ctx, const Volume *source);
void source_end_reading(ReconcileContext *ctx);

/* Drops all claims on the source. Call it when the volume is provisioned or being deleted, or when
 * its source has changed to another type. */
void source_release(ReconcileContext *ctx);

/* Returns the source that is being copied, or NULL. */
const Volume *source_being_read(const ReconcileContext *ctx);
