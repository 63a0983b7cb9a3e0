/* Declarations shared by the files of the VirtualDiskSnapshot reconciler. A snapshot is a copy of
 * a disk, in the disk's class, that outlives the disk. Its status adds these to volume.h's fields:
 *   guest        during a live snapshot, the VM's `uid`, and whether the job `freezes` the guest
 *   consistent   nothing was writing to the disk, or the guest's file systems were frozen */
#pragma once

#include "agent/controllers/storage/volume_creation.h"

/* snapshot_live.c: snapshots of a disk that a guest is writing to. */
void snapshot_link_guest(const json_t *snapshot, Links *links);

/* Plans and starts the snapshot, or reports why it has to wait and returns FALSE. */
gboolean snapshot_begin_live(ReconcileContext *ctx, const json_t *class, const json_t *disk,
                             const json_t *vm);

/* Tracks the snapshot while the status has `guest`. After any outcome but success, including a
 * crash of the agent, it thaws the guest before it clears that field. */
void snapshot_sync_live(ReconcileContext *ctx);
