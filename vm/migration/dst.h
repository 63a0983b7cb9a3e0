/* The target's libvirt calls in a live migration. */
#pragma once

#include "vm/migration/phases.h"
#include "vm/plan.h"

typedef struct MigrationDst MigrationDst;

typedef struct {
    GStrv copied_serials; /* The files of these disks must exist already. */
    gboolean forced;
    const char *listen_host;
} MigrationDstParams;

/* Starts a QEMU that waits for the guest, and sets `port` to its port. Freeing the result before
 * migration_dst_finish stops that QEMU. Takes ownership of `connection`. `xml` and `cookie` come
 * from the peer, and `cookie` is replaced with the one to send back. */
MigrationDst *migration_dst_prepare(virConnect *connection, const MachinePlan *plan,
                                    const char *xml, const MigrationDstParams *params,
                                    char **cookie, int *port, GError **error);
void migration_dst_free(MigrationDst *dst);

/* Succeeds once the whole guest has arrived. The guest stays paused. */
gboolean migration_dst_finish(MigrationDst *dst, const char *cookie, GError **error);

/* Resumes the guest quickly, and ignores errors. Follow it with migration_dst_ensure_running. */
void migration_dst_resume(MigrationDst *dst);

/* Resumes the domain and defines it persistently, if it is still active. */
gboolean migration_dst_ensure_running(virConnect *connection, const char *uuid, GError **error);
