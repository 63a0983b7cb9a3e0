#pragma once

/* The source host's steps of a Migration. */

#include "agent/migration/protocol/migration.h"
#include "agent/migration/source/offer.h"

/* Takes over `offer`, which has one peer and no obstacle.
 * Returns the record. */
json_t *migration_begin_outgoing(Agent *agent, Offer *offer, const char *operation_key,
                                 gboolean forced, GError **error);
void migration_advance_source(ReconcileContext *ctx);
