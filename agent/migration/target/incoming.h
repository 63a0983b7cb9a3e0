/* The target's in-memory state of an incoming migration, which receives the files and the guest. If
 * the agent loses this state, the migration cannot be committed. */
#pragma once

#include <stdatomic.h>

#include "agent/migration/protocol/identity.h"
#include "agent/migration/target/check.h"
#include "vm/migration/dst.h"

/* Reference-counted. The functions that work on it block on its mutex, so the main thread only
 * creates and releases it, and uses `last_request_us`. */
typedef struct {
    IncomingCheck *check;
    Identity *identity;
    _Atomic gint64 last_request_us;
    GMutex mutex;
    MigrationDst *dst;
    gboolean is_closed;
} IncomingMigration;

/* Takes ownership of `check`. */
IncomingMigration *incoming_new(IncomingCheck *check, Identity *identity);
void incoming_unref(gpointer incoming);

/* Adds the names of the files that the source has to send. */
void incoming_list_wanted(const IncomingMigration *incoming, TextList *names);

gboolean incoming_write(IncomingMigration *incoming, const char *name, gint64 offset,
                        const GString *bytes, GError **error);
gboolean incoming_end_file(IncomingMigration *incoming, const char *name, GError **error);

/* Creates the disks that QEMU copies into, and starts QEMU. Fills in the response. */
gboolean incoming_prepare(IncomingMigration *incoming, const PeerMessage *request, PeerReply *reply,
                          GError **error);

/* Succeeds if the whole VM has arrived. The guest stays paused until incoming_resume. */
gboolean incoming_finish(IncomingMigration *incoming, const char *cookie, GError **error);
void incoming_resume(IncomingMigration *incoming);

/* Ends the transfer. No later call creates or writes anything. */
void incoming_close(IncomingMigration *incoming);
