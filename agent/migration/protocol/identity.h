/* This host's TLS identity. Peers pin its self-signed certificate, whose key only root can read.
 * QEMU gets a separate key and a certificate signed by the host's, so that a guest that escapes
 * from QEMU cannot impersonate the agent. */
#pragma once

#include "model/certificate.h"

typedef struct {
    char *certificate_path, *key_path;
    char *pem, *key_pem;
    Certificate certificate;

    char *qemu_dir, *qemu_pem, *qemu_key_pem;
    GMutex mutex;
    GPtrArray *trusted; /* The certificates of the peers of current migrations, as PEM. */
} Identity;

/* Loads the identity, or creates one if it is missing or has expired. */
Identity *identity_open(const char *state_dir, const char *qemu_dir, const char *name,
                        GError **error);
void identity_free(Identity *identity);

/* Writes QEMU's TLS files, so that the next migrating QEMU trusts certificates signed by this peer
 * or by the peer of another current migration. Runs off the main thread. Pair every call, even a
 * failed one, with identity_drop_trust. */
gboolean identity_trust(Identity *identity, const char *peer_pem, gid_t qemu_group, GError **error);
void identity_drop_trust(Identity *identity, const char *peer_pem);

/* Fails with ERROR_CONFLICT if QEMU's TLS directory has files but lacks dvpnode's marker. */
gboolean identity_check_qemu_dir(const Identity *identity, GError **error);
