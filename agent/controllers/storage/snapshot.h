/* Declarations shared by the files of the VirtualDiskSnapshot reconciler. A snapshot is a copy of
 * a disk, in the disk's class, that outlives the disk. */
#pragma once

#include "agent/controllers/storage/volume_creation.h"

/* snapshot_live.c: snapshots of a disk that a guest is writing to. */
void snapshot_link_guest(const Volume *snapshot, Links *links);

/* Plans and starts the snapshot, or reports why it has to wait and returns FALSE. */
gboolean snapshot_begin_live(ReconcileContext *ctx, const StorageClass *class, const Volume *disk,
                             const Vm *vm);

/* Tracks the snapshot while the status has `guest`. After any outcome but success, including a
 * crash of the agent, it thaws the guest before it clears that field. */
void snapshot_sync_live(ReconcileContext *ctx);
