/* Makes a point-in-time copy of a running domain's disk with a QEMU backup job. QEMU saves each
 * block before the guest overwrites it, so the guest is frozen only while the job starts, and the
 * backup never modifies the disk's own file. */
#pragma once

#include "base/progress.h"
#include "vm/libvirt/connection.h"

typedef struct {
    const char *uuid;
    const char *disk_uid;
    const char *copy_path;   /* Written as a qcow2 file with no backing file. */
    gboolean try_freeze;     /* Try to freeze the guest's file systems. */
    gboolean require_freeze; /* Fail if the freeze fails. */
    gboolean (*should_continue)(gpointer data, GError **error); /* Polled; FALSE aborts. */
    gpointer data;
    Progress *progress;
    gboolean was_frozen;
} Backup;

/* Waits for the copy to finish. Call backup_abandon unless this is known to have succeeded. */
gboolean backup_take(virConnect *connection, Backup *backup, GError **error);

/* Thaws the guest and aborts the backup job. */
gboolean backup_abandon(virConnect *connection, const Backup *backup, GError **error);
