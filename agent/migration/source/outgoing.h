#pragma once

#include "agent/migration/protocol/fsm.h"
#include "agent/migration/source/offer.h"
#include "vm/migration/src.h"

/* What the source keeps in memory of one try, from the offer to the commit. It is counted, and is
 * for one worker at a time, but for `stats` and `is_keeping`. */
typedef struct {
    Offer *offer; /* It has one peer. */
    char *id;
    gboolean forced;
    PeerClient *client;
    MigrationSrc *src;
    MigrationStats stats;
    gint64 sent_us, answered_us;
    gboolean may_be_reserved;
    gboolean has_begun, has_committed;
    gboolean is_keeping;
    gint64 kept_us;
} OutgoingMigration;

/* Takes over `offer`. */
OutgoingMigration *outgoing_new(Offer *offer, const char *id, gboolean forced);
void outgoing_unref(gpointer outgoing);

/* Succeeds when the target has everything, and a live guest stands still. If the target refuses,
 * the offer has its obstacles. */
gboolean outgoing_send(OutgoingMigration *outgoing, GCancellable *cancellable, GError **error);

/* `verb` is commit, abort, forget or keep. With no answer it gives ON_OPEN, and an error. */
MigrationEvent outgoing_send_verb(PeerClient *client, const char *id, const char *verb,
                                  const json_t *body, GCancellable *cancellable, GError **error);
MigrationEvent outgoing_commit(OutgoingMigration *outgoing, GCancellable *cancellable,
                               GError **error);

/* Lets go of the domain. With `is_taken`, it returns the guest's downtime in milliseconds, or -1.
 */
gint64 outgoing_end(OutgoingMigration *outgoing, gboolean is_taken);
