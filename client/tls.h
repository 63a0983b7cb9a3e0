#pragma once

#include <gio/gio.h>

/* A new key, which never leaves memory, and a self-signed certificate for 127.0.0.1. */
typedef struct TlsIdentity TlsIdentity;

TlsIdentity *tls_identity_new(GError **error);
void tls_identity_free(TlsIdentity *identity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlsIdentity, tls_identity_free)

/* In PEM. */
const char *tls_identity_certificate(const TlsIdentity *identity);

/* The server's end of a connection. Its calls block, and fail once `stop` is cancelled. */
typedef struct Tls Tls;

/* NULL if the handshake fails. The deadline holds for all reading, until it is lifted. */
Tls *tls_accept(const TlsIdentity *identity, GSocket *socket, gint64 deadline_us,
                GCancellable *stop);
void tls_lift_deadline(Tls *tls);

/* Says goodbye, and gives the client a moment to read what was sent. */
void tls_close(Tls *tls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tls, tls_close)

enum {
    TLS_RECORD_BYTES = 16 * 1024,
};

/* Reads one whole record, so none waits unseen by poll. Returns -1 at the end, and 0 for a record
 * with no data. */
gssize tls_read(Tls *tls, char buffer[static TLS_RECORD_BYTES]);
gboolean tls_write(Tls *tls, const char *bytes, gsize length);
