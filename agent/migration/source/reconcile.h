/* Reconciles a Migration on the source host; see agent/migration/protocol/fsm.h for the states. */
#pragma once

#include "agent/migration/protocol/migration.h"
#include "agent/migration/source/offer.h"

/* Stores a new Migration and returns it, borrowed. Takes ownership of `offer`, which must have
 * exactly one peer and no blocker. */
const Migration *migration_begin_outgoing(Runtime *runtime, Offer *offer, const char *operation_key,
                                          gboolean forced, GError **error);
void migration_advance_outgoing(ReconcileContext *ctx);
