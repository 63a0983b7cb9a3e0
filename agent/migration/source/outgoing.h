/* The source's in-memory state of one migration attempt, and the transfer itself, from the offer to
 * the commit. */
#pragma once

#include "agent/migration/protocol/fsm.h"
#include "agent/migration/source/offer.h"
#include "vm/migration/src.h"

/* Reference-counted. For one worker at a time, except `stats` and `is_sending_keepalive`. */
typedef struct {
    Offer *offer; /* Has exactly one peer. */
    char *id;
    gboolean forced;
    PeerClient *client;
    MigrationSrc *src;
    MigrationStats stats;
    gint64 sent_us, taken_us;
    gboolean may_be_reserved; /* The target may have accepted the offer. */
    gboolean has_begun, has_committed;
    gboolean is_sending_keepalive;
    gint64 last_keepalive_us;
} OutgoingMigration;

/* Takes ownership of `offer`. */
OutgoingMigration *outgoing_new(Offer *offer, const char *id, gboolean forced);
void outgoing_unref(gpointer outgoing);

/* Sends the VM. On success the target has everything, and a live guest is paused. If the target
 * refuses the offer, its blockers are added to the offer. */
gboolean outgoing_send(OutgoingMigration *outgoing, GCancellable *cancellable, GError **error);

/* `verb` is commit, abort, forget or keep. With no response, returns ON_UNDECIDED and sets `error`.
 */
MigrationEvent outgoing_send_verb(PeerClient *client, const char *id, const char *verb,
                                  const PeerMessage *body, GCancellable *cancellable,
                                  GError **error);
MigrationEvent outgoing_commit(OutgoingMigration *outgoing, GCancellable *cancellable,
                               GError **error);

/* Releases the domain. With `is_taken`, also confirms the migration, which stops QEMU. Returns the
 * guest's downtime in milliseconds, or -1 if it is unknown or `is_taken` is FALSE. */
gint64 outgoing_end(OutgoingMigration *outgoing, gboolean is_taken);
