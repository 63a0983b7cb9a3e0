/* Generates X.509 certificates and their keys. */
#pragma once

#include <glib.h>

/* A certificate and its key, in PEM. */
typedef struct {
    char *pem, *key_pem;
} Keypair;

typedef struct {
    const char *name;
    const char *host;      /* A server's DNS name, or NULL. */
    gboolean loopback;     /* Also valid for 127.0.0.1. */
    gint64 until_s;        /* -1 for no expiry. */
    gboolean is_ca;        /* May sign other certificates. */
    const Keypair *signer; /* NULL for a self-signed certificate. */
} KeypairRequest;

/* Generates a P-256 key and a certificate for it. */
gboolean keypair_generate(const KeypairRequest *request, Keypair *keypair, GError **error);
void keypair_clear(Keypair *keypair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Keypair, keypair_clear)

/* Returns the 2048-bit Diffie-Hellman group of RFC 7919, in PEM. */
char *keypair_dh_parameters(void);
