#pragma once

#include <glib.h>

/* What a TLS handshake with another agent shows. Nothing in it is verified. */
typedef struct {
    char *pem;
    char *own_ip; /* This host's end of the connection. */
} PeerHandshake;

/* `address` is HOST:PORT. Sends no request and no certificate. */
gboolean peer_handshake_fetch(const char *address, PeerHandshake *greeting, GError **error);
void peer_handshake_clear(PeerHandshake *greeting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PeerHandshake, peer_handshake_clear)
