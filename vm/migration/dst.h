#pragma once

#include "vm/migration/phases.h"
#include "vm/plan.h"

/* The target's side of a live migration. */
typedef struct MigrationDst MigrationDst;

typedef struct {
    GStrv copied_serials; /* Their files have been made. */
    gboolean forced;
    const char *listen_host;
} MigrationDstParams;

/* Starts a QEMU that waits for the guest, on `port`. Freeing it before the finish ends that QEMU.
 * Takes over `connection`. `xml` is a peer's; `cookie` is too, and becomes the answer. */
MigrationDst *migration_dst_prepare(virConnect *connection, const MachinePlan *plan,
                                    const char *xml, const MigrationDstParams *params,
                                    char **cookie, int *port, GError **error);
void migration_dst_free(MigrationDst *arrival);

/* Succeeds with the whole guest here, paused. */
gboolean migration_dst_finish(MigrationDst *arrival, const char *cookie, GError **error);

/* The quick way to let it run. migration_dst_ensure_running makes sure. */
void migration_dst_resume(MigrationDst *arrival);

/* Lets the domain run and gives it a definition, if it is still there. */
gboolean migration_dst_ensure_running(virConnect *connection, const char *uuid, GError **error);
