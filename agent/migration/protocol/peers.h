/* Peer objects: the other hosts that this host is paired with, each known by one certificate. */
#pragma once

#include "agent/runtime/reconcile.h"
#include "agent/runtime/runtime.h"
#include "model/certificate.h"

/* `peer` may be NULL. */
gboolean peers_is_fenced(const Peer *peer);

/* Fails if `peer` is NULL or fenced, or if its certificate is not currently valid. */
gboolean peers_read_certificate(const Peer *peer, Certificate *certificate, GError **error);

/* Returns the unfenced Peer whose valid certificate has this fingerprint, or NULL. */
const Peer *peers_find_by_fingerprint(const Runtime *runtime, const char *fingerprint);

/* A Peer's status.taken lists the migrations in which this host took the VM, and which a fence then
 * settled. If the peer comes back after all, it must not be told that it still owns those VMs. */
void peers_record_taken(const Runtime *runtime, const Peer *peer, const char *id);

/* Returns the Peer that the nodeSelector names by host name, or else all unfenced Peers. */
GPtrArray *peers_select(const Runtime *runtime, const TextMap *selector);

extern const Reconciler peer_reconciler;
