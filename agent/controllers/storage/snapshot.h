#pragma once

/* What the files of the VirtualDiskSnapshot reconciler share. To the record of a volume it adds:
 *   guest        the UID of the machine that it is being taken from, and whether that may be frozen
 *   consistent   nothing was writing, or the guest's file systems were frozen */

#include "agent/controllers/storage/volume_creation.h"

/* snapshot_live.c: a snapshot of a disk that a guest is writing to. */
void snapshot_link_guest(const json_t *snapshot, Links *links);

/* Plans and begins it, or reports why it waits. Returns whether it has begun. */
gboolean snapshot_begin_live(ReconcileContext *ctx, const json_t *class, const json_t *disk,
                             const json_t *vm);

/* While `guest` is recorded. After anything but success, also a crash of the agent, it thaws the
 * guest, and only then drops the record. */
void snapshot_sync_live(ReconcileContext *ctx);
