/* Fetches another agent's certificate through a TLS handshake. The certificate is not verified. */
#pragma once

#include <glib.h>

typedef struct {
    char *pem;
    char *local_ip; /* This host's end of the connection. */
} PeerHandshake;

/* Connects to `address`, which is HOST:PORT. Sends no request and no client certificate. */
gboolean peer_handshake_fetch(const char *address, PeerHandshake *handshake, GError **error);
void peer_handshake_clear(PeerHandshake *handshake);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PeerHandshake, peer_handshake_clear)
