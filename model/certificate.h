/* Parses the X.509 certificates that identify migration peers. */
#pragma once

#include <glib.h>

enum {
    PEER_PORT = 9467,
};

typedef struct {
    char *name;        /* The common name, which may be arbitrary text. */
    char *fingerprint; /* "sha256:" and 64 hex digits. */
    char *key_pin;     /* In the format of CURLOPT_PINNEDPUBLICKEY. */
    gint64 valid_from_s, valid_until_s;
} Certificate;

/* `pem` may be NULL. Fails with ERROR_INVALID. */
gboolean certificate_read(const char *pem, Certificate *certificate, GError **error);
void certificate_clear(Certificate *certificate);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Certificate, certificate_clear)

/* Fails if the certificate has expired or is not yet valid. */
gboolean certificate_check_time(const Certificate *certificate, GError **error);

char *certificate_fingerprint(const guint8 *der, gsize length);
