#pragma once

#include <gio/gio.h>

#include "agent/migration/protocol/identity.h"
#include "base/json.h"

#define PEER_API "/v1"

enum {
    PEER_MAX_BODY_BYTES = 16 * 1024 * 1024,
};

/* Calls one peer, on one connection where it can. For one worker at a time. */
typedef struct PeerClient PeerClient;

PeerClient *peer_client_new(const Identity *identity, json_t *peer, unsigned timeout_s);
void peer_client_free(PeerClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PeerClient, peer_client_free)

/* For the calls that follow. The time to connect stays as it was. */
void peer_client_set_timeout(PeerClient *client, unsigned timeout_s);

/* Paths are below PEER_API. `body` may be NULL. With no answer, the error is ERROR_UNREACHABLE. */
json_t *peer_client_post(PeerClient *client, const char *path, const json_t *body,
                         GCancellable *cancellable, GError **error);
gboolean peer_client_put(PeerClient *client, const char *path, const char *bytes, gsize length,
                         GCancellable *cancellable, GError **error);

/* Whether the peer has ever been reached. */
gboolean peer_client_has_connected(const PeerClient *client);
