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
} Figures;

typedef struct {
    GStrv copied_serials;
    gint64 copied_bytes;
    gboolean forced;
    gint64 bytes_per_s;
    unsigned most_downtime_ms;
    PaceLimits limits;
} DepartureTerms;

typedef struct {
    char *xml, *cookie; /* For the target. */

    virConnect *connection;
    Found found;
    PhaseTerms phases;
    PaceLimits limits;
    gint64 size_bytes;
} Departure;

/* Until it is freed, libvirt lets nothing change the domain. */
Departure *departure_begin(const char *uri, const char *uuid, const DepartureTerms *terms,
                           GError **error);
void departure_free(Departure *departure);

/* Succeeds with the guest paused and all of it sent. Gives ERROR_EXPIRED if the guest changes its
 * memory or disks faster than they are sent. */
gboolean departure_send(Departure *departure, const char *host, int port, const char *cookie,
                        Figures *figures, GCancellable *cancellable, GError **error);

/* Ends QEMU once the target has the machine, and gives the figures of the whole. Returns for how
 * many milliseconds the guest had stood still when it was sent, or -1 if libvirt does not say. */
gint64 departure_confirm(Departure *departure, Figures *figures);

/* Ends a QEMU whose migration was cut short, the way that a finished one does. libvirt then leaves
 * the owner of files on a network file system alone. The caller checks that QEMU has ended. */
void departure_end_as_migrated(const Found *found);

/* Ends whatever a migration has left, also one of an earlier agent, and lets the guest go on. */
gboolean departure_undo(virConnect *connection, const char *uuid, GError **error);
