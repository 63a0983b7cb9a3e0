#pragma once

/* The volume that another is made from: that of an ObjectRef, or a snapshot's disk.
 *
 * Keys in the status:
 *   awaits    a disk or a snapshot that it has yet to copy, whose deletion waits for that
 *   reading   the source that it is copying; no machine takes that up, and it does not grow
 *   writer    a machine that writes to the source */

#include "agent/runtime/reconcile.h"

void source_link(const json_t *volume, Links *links);

/* The source, if it is ready. If not, it reports why. */
json_t *source_find(ReconcileContext *ctx);

/* Returns the machine that writes to the source, or NULL, and has the pass follow it. */
json_t *source_follow_writer(ReconcileContext *ctx, const json_t *source);

/* Whether the source stays as it is. If not, it reports why. */
gboolean source_is_idle(ReconcileContext *ctx, const json_t *source);

void source_begin_reading(ReconcileContext *ctx, const json_t *source);
void source_end_reading(ReconcileContext *ctx);

/* It is made, is being deleted, or has come to have another kind of source. */
void source_release(ReconcileContext *ctx);

/* The source that is being read, or NULL. */
json_t *source_being_read(const ReconcileContext *ctx);
