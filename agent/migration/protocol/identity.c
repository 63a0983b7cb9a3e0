#include "agent/migration/protocol/identity.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "client/keypair.h"
#include "vm/migration/phases.h"

#define DIR_MARKER ".dvpnode"

enum {
    LIFETIME_S = 10 * 365 * 24 * 3600,
};

static gboolean write_private_file(const char *path, const char *text, GError **error)
{
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error);
}

static gboolean exists_unexpired(const char *path)
{
    g_autofree char *pem = NULL;
    g_auto(Certificate) certificate = { 0 };
    return g_file_test(path, G_FILE_TEST_EXISTS) && !(g_file_get_contents(path, &pem, NULL, NULL) &&
                                                      certificate_read(pem, &certificate, NULL) &&
                                                      certificate.valid_until_s < clock_now_s());
}

/* Writes the certificate last, so that a certificate on disk always has its key. */
static gboolean renew(const Identity *identity, const char *name, GError **error)
{
    g_auto(Keypair) keypair = { 0 };
    KeypairRequest request = { name, .until_s = clock_now_s() + LIFETIME_S, .is_ca = TRUE };
    return keypair_generate(&request, &keypair, error) &&
           file_remove(identity->certificate_path, error) &&
           write_private_file(identity->key_path, keypair.key_pem, error) &&
           write_private_file(identity->certificate_path, keypair.pem, error);
}

static gboolean load(Identity *identity, GError **error)
{
    if (!g_file_get_contents(identity->certificate_path, &identity->pem, NULL, error) ||
        !g_file_get_contents(identity->key_path, &identity->key_pem, NULL, error))
        return FALSE;
    Keypair own = { identity->pem, identity->key_pem }, qemu = { 0 };
    gboolean is_read = certificate_read(identity->pem, &identity->certificate, error);
    KeypairRequest request = { QEMU_TLS_NAME, QEMU_TLS_NAME,
                               .until_s = identity->certificate.valid_until_s, .signer = &own };
    if (!is_read || !keypair_generate(&request, &qemu, error)) {
        g_prefix_error(
            error, "remove %s and pair again, since it is damaged: ", identity->certificate_path);
        return FALSE;
    }
    identity->qemu_pem = qemu.pem;
    identity->qemu_key_pem = qemu.key_pem;
    return TRUE;
}

Identity *identity_open(const char *state_dir, const char *qemu_dir, const char *name,
                        GError **error)
{
    g_autofree char *dir = g_build_filename(state_dir, "peering", NULL);
    Identity *identity = g_new(Identity, 1);
    *identity = (Identity){
        .certificate_path = g_build_filename(dir, "certificate.pem", NULL),
        .key_path = g_build_filename(dir, "key.pem", NULL),
        .qemu_dir = g_strdup(qemu_dir),
        .trusted = g_ptr_array_new_null_terminated(0, g_free, TRUE),
    };
    if (dir_create(dir, error) &&
        (exists_unexpired(identity->certificate_path) || renew(identity, name, error)) &&
        load(identity, error))
        return identity;
    identity_free(identity);
    return NULL;
}

void identity_free(Identity *identity)
{
    g_free(identity->certificate_path);
    g_free(identity->key_path);
    g_free(identity->pem);
    g_free(identity->key_pem);
    certificate_clear(&identity->certificate);
    g_free(identity->qemu_dir);
    g_free(identity->qemu_pem);
    g_free(identity->qemu_key_pem);
    g_ptr_array_unref(identity->trusted);
    g_free(identity);
}

gboolean identity_check_qemu_dir(const Identity *identity, GError **error)
{
    g_autofree char *marker = g_build_filename(identity->qemu_dir, DIR_MARKER, NULL);
    g_autoptr(GDir) dir = g_dir_open(identity->qemu_dir, 0, NULL);
    return !dir || !g_dir_read_name(dir) || g_file_test(marker, G_FILE_TEST_EXISTS) ||
           fail(error, ERROR_CONFLICT,
                "%s holds files that are not dvpnode's; name another directory in [migration] "
                "qemu_tls_dir, and as migrate_tls_x509_cert_dir in libvirt's qemu.conf",
                identity->qemu_dir);
}

/* QEMU may be reading the directory, so the file gets its content and mode before the rename. */
static gboolean write_qemu_file(const Identity *identity, const char *name, const char *text,
                                gid_t group, GError **error)
{
    g_autofree char *path = g_build_filename(identity->qemu_dir, name, NULL);
    g_autofree char *partial = file_partial_path(path);
    /* GLib 2.74 does not truncate a file that it writes in place. */
    return file_remove(partial, error) &&
           g_file_set_contents_full(partial, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
           ((chown(partial, (uid_t)-1, group) == 0 && chmod(partial, 0640) == 0 &&
             rename(partial, path) == 0) ||
            fail_errno(error, "cannot write %s", path));
}

gboolean identity_trust(Identity *identity, const char *peer_pem, gid_t qemu_group, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&identity->mutex);
    g_ptr_array_add(identity->trusted, g_strdup(peer_pem));
    g_autofree char *peers = g_strjoinv("\n", (char **)identity->trusted->pdata);
    g_autofree char *authorities = g_strconcat(identity->pem, peers, "\n", NULL);
    g_autofree char *marker = g_build_filename(identity->qemu_dir, DIR_MARKER, NULL);
    /* Without Diffie-Hellman parameters, each QEMU would spend seconds generating its own. */
    g_autofree char *parameters = keypair_dh_parameters();
    const char *const files[][2] = {
        { "dh-params.pem", parameters },
        { "ca-cert.pem", authorities },
        { "server-cert.pem", identity->qemu_pem },
        { "client-cert.pem", identity->qemu_pem },
        { "server-key.pem", identity->qemu_key_pem },
        { "client-key.pem", identity->qemu_key_pem },
    };
    gboolean done = identity_check_qemu_dir(identity, error) &&
                    dir_create(identity->qemu_dir, error) &&
                    g_file_set_contents_full(marker, "", 0, G_FILE_SET_CONTENTS_NONE, 0644, error);
    for (size_t i = 0; done && i < G_N_ELEMENTS(files); i++)
        done = write_qemu_file(identity, files[i][0], files[i][1], qemu_group, error);
    return done;
}

void identity_drop_trust(Identity *identity, const char *peer_pem)
{
    LOCK_TO_END_OF_BLOCK(&identity->mutex);
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(identity->trusted, peer_pem, g_str_equal, &index))
        g_ptr_array_remove_index(identity->trusted, index);
}
