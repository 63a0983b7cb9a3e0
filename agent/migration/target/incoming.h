#pragma once

#include <stdatomic.h>

#include "agent/migration/protocol/identity.h"
#include "agent/migration/target/check.h"
#include "vm/migration/dst.h"

/* What the target keeps in memory while a machine arrives. Without it, the migration cannot be
 * committed. It is counted. The calls that work on it wait for one another, so the main thread only
 * makes it and drops it. */
typedef struct {
    IncomingCheck *check;
    Identity *identity;
    _Atomic gint64 heard_us;
    GMutex mutex;
    MigrationDst *dst;
    gboolean is_closed;
} IncomingMigration;

/* Takes over `check`. */
IncomingMigration *incoming_new(IncomingCheck *check, Identity *identity);
void incoming_unref(gpointer incoming);

/* The names of the files that the source has to send. */
json_t *incoming_list_wanted(const IncomingMigration *incoming);

gboolean incoming_write(IncomingMigration *incoming, const char *name, gint64 offset,
                        const GString *bytes, GError **error);
gboolean incoming_end_file(IncomingMigration *incoming, const char *name, GError **error);

/* Makes the disks that QEMU copies, and starts it. Returns the answer. */
json_t *incoming_prepare(IncomingMigration *incoming, const json_t *request, GError **error);

/* Succeeds if all of the machine is here. Its guest has not run yet. */
gboolean incoming_finish(IncomingMigration *incoming, const char *cookie, GError **error);
void incoming_resume(IncomingMigration *incoming);

/* After this, it makes and writes nothing. */
void incoming_close(IncomingMigration *incoming);
