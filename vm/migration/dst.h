#pragma once

#include "vm/migration/phases.h"
#include "vm/plan.h"

/* The target's side of a live migration. */
typedef struct Arrival Arrival;

typedef struct {
    GStrv copied_serials; /* Their files have been made. */
    gboolean forced;
    const char *listen_host;
} ArrivalTerms;

/* Starts a QEMU that waits for the guest, on `port`. Freeing it before the finish ends that QEMU.
 * Takes over `connection`. `xml` is a peer's; `cookie` is too, and becomes the answer. */
Arrival *arrival_prepare(virConnect *connection, const MachinePlan *plan, const char *xml,
                         const ArrivalTerms *terms, char **cookie, int *port, GError **error);
void arrival_free(Arrival *arrival);

/* Succeeds with the whole guest here, paused. */
gboolean arrival_finish(Arrival *arrival, const char *cookie, GError **error);

/* The quick way to let it run. arrival_settle makes sure. */
void arrival_resume(Arrival *arrival);

/* Lets the domain run and gives it a definition, if it is still there. */
gboolean arrival_settle(virConnect *connection, const char *uuid, GError **error);
