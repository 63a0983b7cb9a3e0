#include "client/tls.h"

#include <gnutls/gnutls.h>

#include "base/error.h"
#include "client/keypair.h"

#define PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

enum {
    LINGER_US = 2 * G_USEC_PER_SEC,
};

struct TlsIdentity {
    Keypair keypair;
    gnutls_certificate_credentials_t credentials;
};

struct Tls {
    gnutls_session_t session;
    GSocket *socket;
    GCancellable *stop;
    gint64 deadline_us; /* 0 for none. */
};

TlsIdentity *tls_identity_new(GError **error)
{
    g_autoptr(TlsIdentity) identity = g_new0(TlsIdentity, 1);
    Keypair *keypair = &identity->keypair;
    if (!keypair_generate(
            &(KeypairRequest){ "dvpnode proxy", "localhost", .loopback = TRUE, .until_s = -1 },
            keypair, error))
        return NULL;
    gnutls_datum_t pem = { (guint8 *)keypair->pem, (unsigned)strlen(keypair->pem) };
    gnutls_datum_t key = { (guint8 *)keypair->key_pem, (unsigned)strlen(keypair->key_pem) };
    if (gnutls_certificate_allocate_credentials(&identity->credentials) == 0 &&
        gnutls_certificate_set_x509_key_mem(identity->credentials, &pem, &key,
                                            GNUTLS_X509_FMT_PEM) == 0)
        return g_steal_pointer(&identity);
    fail(error, ERROR_FAILED, "GnuTLS cannot use the certificate that it has generated");
    return NULL;
}

void tls_identity_free(TlsIdentity *identity)
{
    g_clear_pointer(&identity->credentials, gnutls_certificate_free_credentials);
    keypair_clear(&identity->keypair);
    g_free(identity);
}

const char *tls_identity_certificate(const TlsIdentity *identity)
{
    return identity->keypair.pem;
}

static ssize_t pull(gnutls_transport_ptr_t data, void *buffer, size_t size)
{
    Tls *tls = data;
    gint64 wait_us = tls->deadline_us ? MAX(tls->deadline_us - g_get_monotonic_time(), 0) : -1;
    /* GnuTLS would retry after some errno values. */
    gnutls_transport_set_errno(tls->session, EIO);
    if (!wait_us || !g_socket_condition_timed_wait(tls->socket, G_IO_IN, wait_us, tls->stop, NULL))
        return -1;
    return g_socket_receive(tls->socket, buffer, size, tls->stop, NULL);
}

static ssize_t push(gnutls_transport_ptr_t data, const void *bytes, size_t length)
{
    Tls *tls = data;
    gnutls_transport_set_errno(tls->session, EIO);
    return g_socket_send(tls->socket, bytes, length, tls->stop, NULL);
}

static void tls_free(Tls *tls)
{
    gnutls_deinit(tls->session);
    g_free(tls);
}

Tls *tls_accept(const TlsIdentity *identity, GSocket *socket, gint64 deadline_us,
                GCancellable *stop)
{
    gnutls_session_t session;
    if (gnutls_init(&session, GNUTLS_SERVER) != 0)
        return NULL;
    Tls *tls = g_new(Tls, 1);
    *tls = (Tls){ session, socket, stop, deadline_us };
    gnutls_transport_set_ptr(session, tls);
    gnutls_transport_set_pull_function(session, pull);
    gnutls_transport_set_push_function(session, push);
    gnutls_handshake_set_timeout(session, 0);
    if (gnutls_priority_set_direct(session, PRIORITIES, NULL) == 0 &&
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, identity->credentials) == 0 &&
        gnutls_handshake(session) == 0)
        return tls;
    tls_free(tls);
    return NULL;
}

void tls_clear_deadline(Tls *tls)
{
    tls->deadline_us = 0;
}

void tls_close(Tls *tls)
{
    gnutls_bye(tls->session, GNUTLS_SHUT_WR);
    g_socket_shutdown(tls->socket, FALSE, TRUE, NULL);
    /* Closing with unread data resets the connection, which would discard an early response. */
    tls->deadline_us = g_get_monotonic_time() + LINGER_US;
    char unread[TLS_RECORD_BYTES];
    while (pull(tls, unread, sizeof unread) > 0)
        continue;
    tls_free(tls);
}

gssize tls_read(Tls *tls, char buffer[static TLS_RECORD_BYTES])
{
    ssize_t length = gnutls_record_recv(tls->session, buffer, TLS_RECORD_BYTES);
    return length > 0 ? length : length == GNUTLS_E_AGAIN ? 0 : -1;
}

gboolean tls_write(Tls *tls, const char *bytes, gsize length)
{
    for (gsize sent = 0; sent < length;) {
        ssize_t more = gnutls_record_send(tls->session, bytes + sent, length - sent);
        if (more < 0)
            return FALSE;
        sent += (gsize)more;
    }
    return TRUE;
}
