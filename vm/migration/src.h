/* The source's libvirt calls in a live migration. */
#pragma once

#include <gio/gio.h>
#include <stdatomic.h>

#include "vm/migration/convergence.h"
#include "vm/migration/phases.h"

/* Written by workers, and read by the main thread. */
typedef struct {
    _Atomic gint64 remaining_bytes, total_bytes;
    _Atomic gint64 bytes_per_s, dirty_bytes_per_s;
    _Atomic gint64 throttle_percent, write_limit_bytes_per_s;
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
    char *xml, *cookie; /* To be sent to the target. */

    virConnect *connection;
    DomainHandle handle;
    /* libvirt 9.0 can delay a call by seconds while another call waits on the same connection. */
    virConnect *sampler_connection;
    DomainHandle sampler_handle;
    PhaseParams phases;
    GStrv copied_serials;
    ConvergenceLimits limits;
    gint64 size_bytes;
} MigrationSrc;

/* Begins the migration. libvirt rejects changes to the domain until the result is freed. */
MigrationSrc *migration_src_begin(const char *uri, const char *uuid,
                                  const MigrationSrcParams *params, GError **error);
void migration_src_free(MigrationSrc *src);

/* Sends the guest. On success all of it is sent, and it is paused. Fails with ERROR_EXPIRED if the
 * guest changes its memory or disks faster than they are sent, or the time limit passes. */
gboolean migration_src_perform(MigrationSrc *src, const char *host, int port, const char *cookie,
                               MigrationStats *stats, GCancellable *cancellable, GError **error);

/* Stops QEMU once the target has the VM, and sets the final statistics. Returns the guest's
 * downtime on the source in milliseconds, or -1 if libvirt does not report it. */
gint64 migration_src_confirm(MigrationSrc *src, MigrationStats *stats);

/* Stops the QEMU of an interrupted migration as if the migration had finished. libvirt then keeps
 * the owner of files on a network file system. The caller must check that QEMU has exited. */
void migration_src_end_as_migrated(const DomainHandle *handle);

/* Aborts any migration of the domain, even one from before an agent restart. Then resumes the guest
 * and stops throttling its disks. */
gboolean migration_src_cancel(virConnect *connection, const char *uuid, GError **error);
