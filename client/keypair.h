#pragma once

#include <glib.h>

/* A certificate and its key, in PEM. */
typedef struct {
    char *pem, *key_pem;
} Keypair;

typedef struct {
    const char *name;
    const char *host;      /* NULL unless it is a server's that is known by name. */
    gboolean loopback;     /* It is for 127.0.0.1 too. */
    gint64 until_s;        /* -1 for ever. */
    gboolean signs;        /* It may sign others. */
    const Keypair *signer; /* NULL for itself. */
} KeypairRequest;

/* With a new P-256 key. */
gboolean keypair_make(const KeypairRequest *wish, Keypair *made, GError **error);
void keypair_clear(Keypair *keypair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Keypair, keypair_clear)

/* RFC 7919's group of 2048 bits, in PEM. */
char *keypair_dh_parameters(void);
