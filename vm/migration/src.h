#pragma once

#include <gio/gio.h>
#include <stdatomic.h>

#include "vm/migration/convergence.h"
#include "vm/migration/phases.h"

/* The source's side of a live migration. */

/* For the main thread to read. */
typedef struct {
    _Atomic gint64 remaining_bytes, total_bytes;
    _Atomic gint64 bytes_per_s, dirty_bytes_per_s;
    _Atomic gint64 throttle_percent;
} MigrationStats;

typedef struct {
    GStrv copied_serials;
    gint64 copied_bytes;
    gboolean forced;
    gint64 bytes_per_s;
    unsigned max_downtime_ms;
    ConvergenceLimits limits;
} MigrationSrcParams;

typedef struct {
    char *xml, *cookie; /* For the target. */

    virConnect *connection;
    DomainHandle handle;
    PhaseParams phases;
    ConvergenceLimits limits;
    gint64 size_bytes;
} MigrationSrc;

/* Until it is freed, libvirt lets nothing change the domain. */
MigrationSrc *migration_src_begin(const char *uri, const char *uuid,
                                  const MigrationSrcParams *params, GError **error);
void migration_src_free(MigrationSrc *departure);

/* Succeeds with the guest paused and all of it sent. Gives ERROR_EXPIRED if the guest changes its
 * memory or disks faster than they are sent. */
gboolean migration_src_perform(MigrationSrc *departure, const char *host, int port,
                               const char *cookie, MigrationStats *stats, GCancellable *cancellable,
                               GError **error);

/* Ends QEMU once the target has the machine, and gives the figures of the whole. Returns for how
 * many milliseconds the guest had stood still when it was sent, or -1 if libvirt does not say. */
gint64 migration_src_confirm(MigrationSrc *departure, MigrationStats *stats);

/* Ends a QEMU whose migration was cut short, the way that a finished one does. libvirt then leaves
 * the owner of files on a network file system alone. The caller checks that QEMU has ended. */
void migration_src_end_as_migrated(const DomainHandle *handle);

/* Ends whatever a migration has left, also one of an earlier agent, and lets the guest go on. */
gboolean migration_src_cancel(virConnect *connection, const char *uuid, GError **error);
