/* The server side of TLS connections, for `dvpnode proxy`. */
#pragma once

#include <gio/gio.h>

/* A generated key, which is kept only in memory, and a self-signed certificate for 127.0.0.1. */
typedef struct TlsIdentity TlsIdentity;

TlsIdentity *tls_identity_new(GError **error);
void tls_identity_free(TlsIdentity *identity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlsIdentity, tls_identity_free)

/* Returns the certificate in PEM. */
const char *tls_identity_certificate(const TlsIdentity *identity);

/* One connection. Its calls block, and fail once `stop` is cancelled. */
typedef struct Tls Tls;

/* Returns NULL if the handshake fails. The deadline covers all reads until tls_clear_deadline. */
Tls *tls_accept(const TlsIdentity *identity, GSocket *socket, gint64 deadline_us,
                GCancellable *stop);
void tls_clear_deadline(Tls *tls);

/* Sends close_notify, waits briefly for the client to read what was sent, and frees `tls`. */
void tls_close(Tls *tls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tls, tls_close)

enum {
    TLS_RECORD_BYTES = 16 * 1024,
};

/* Reads one whole record, so that no buffered data is hidden from poll. Returns -1 at the end of
 * the stream, and 0 for a record with no data. */
gssize tls_read(Tls *tls, char buffer[static TLS_RECORD_BYTES]);
gboolean tls_write(Tls *tls, const char *bytes, gsize length);
