/* An HTTPS client for one peer, which reuses its connection when it can. Only one worker at a time
 * may use a client. */
#pragma once

#include <gio/gio.h>

#include "agent/migration/protocol/identity.h"
#include "api/object.h"

#define PEER_API "/v1"

enum {
    PEER_MAX_BODY_BYTES = 16 * 1024 * 1024,
};

typedef struct PeerClient PeerClient;

PeerClient *peer_client_new(const Identity *identity, const Peer *peer, unsigned timeout_s);
void peer_client_free(PeerClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PeerClient, peer_client_free)

/* Sets the timeout of later requests. The connect timeout does not change. */
void peer_client_set_timeout(PeerClient *client, unsigned timeout_s);

/* `path` is relative to PEER_API; `body` may be NULL. No response gives ERROR_UNREACHABLE. */
PeerReply *peer_client_post(PeerClient *client, const char *path, const json_t *body,
                            GCancellable *cancellable, GError **error);
gboolean peer_client_put(PeerClient *client, const char *path, const char *bytes, gsize length,
                         GCancellable *cancellable, GError **error);

/* Checks whether this client has ever sent a request to the peer. */
gboolean peer_client_has_connected(const PeerClient *client);
