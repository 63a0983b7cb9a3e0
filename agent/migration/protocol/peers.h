#pragma once

#include "agent/runtime/agent_state.h"
#include "agent/runtime/reconcile.h"
#include "model/certificate.h"

gboolean peers_is_fenced(const json_t *peer);

/* Fails if it is not to be spoken to. `peer` may be NULL. */
gboolean peers_read_certificate(const json_t *peer, Certificate *certificate, GError **error);

/* The Peer that may speak with this certificate now, or NULL. */
json_t *peers_find_by_fingerprint(const Agent *agent, const char *fingerprint);

/* The migrations whose machines this host took, and whose records a fence has ended. If the peer
 * comes back after all, it must not hear that it still owns them. */
void peers_record_taken(const Agent *agent, const json_t *peer, const char *id);
gboolean peers_has_taken(const json_t *peer, const char *id);

/* Those that an operation's nodeSelector leaves, as far as their names tell. */
json_t *peers_select(const Agent *agent, const json_t *selector);

extern const Reconciler peer_reconciler;
