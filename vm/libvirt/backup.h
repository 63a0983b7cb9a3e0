#pragma once

#include "base/progress.h"
#include "vm/libvirt/connection.h"

/* A copy of a running domain's disk, as it was at one moment. QEMU saves each block before the
 * guest overwrites it, so the guest is frozen only for the start, and the disk's own file never
 * changes. */
typedef struct {
    const char *uuid;
    const char *disk_uid;
    const char *copy_path; /* It becomes a qcow2 file with no base. */
    gboolean freezes;
    gboolean needs_freeze;
    gboolean (*may_go_on)(gpointer data, GError **error);
    gpointer data;
    Progress *progress;
    gboolean was_frozen;
} Backup;

/* Unless it is known to have succeeded, backup_abandon has to follow. */
gboolean backup_take(virConnect *connection, Backup *backup, GError **error);

/* Thaws the guest, and ends the copying. */
gboolean backup_abandon(virConnect *connection, const Backup *backup, GError **error);
