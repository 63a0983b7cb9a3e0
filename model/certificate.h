#pragma once

#include <glib.h>

enum {
    PEER_PORT = 9467,
};

/* What is known of a host from its X.509 certificate. */
typedef struct {
    char *name;        /* Its common name, which may be any text. */
    char *fingerprint; /* "sha256:" and 64 hex digits. */
    char *key_pin;     /* As libcurl takes it. */
    gint64 valid_from_s, valid_until_s;
} Certificate;

/* `pem` may be NULL. Fails with ERROR_INVALID. */
gboolean certificate_read(const char *pem, Certificate *certificate, GError **error);
void certificate_clear(Certificate *certificate);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Certificate, certificate_clear)

/* Fails if it has expired, or is not valid yet. */
gboolean certificate_check_time(const Certificate *certificate, GError **error);

char *certificate_fingerprint(const guint8 *der, gsize length);
