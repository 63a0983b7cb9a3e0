#pragma once

#include "model/certificate.h"

/* What this host is known by. Its self-signed certificate is what peers pin, and its key stays with
 * root. QEMU gets a key of its own, with a certificate signed by that one, so that a guest that
 * breaks out of QEMU cannot speak as the agent. */
typedef struct {
    char *certificate_path, *key_path;
    char *pem, *key_pem;
    Certificate certificate;

    char *qemu_dir, *qemu_pem, *qemu_key_pem;
    GMutex mutex;
    GPtrArray *trusted;
} Identity;

/* Makes a new one if there is none, or it has expired. */
Identity *identity_open(const char *state_dir, const char *qemu_dir, const char *name,
                        GError **error);
void identity_free(Identity *identity);

/* For workers. The next QEMU that migrates accepts those that this peer has signed for, and those
 * of the other migrations under way. Each call, failed or not, takes one identity_drop_trust. */
gboolean identity_trust(Identity *identity, const char *peer_pem, gid_t qemu_group, GError **error);
void identity_drop_trust(Identity *identity, const char *peer_pem);

gboolean identity_check_qemu_dir(const Identity *identity, GError **error);
