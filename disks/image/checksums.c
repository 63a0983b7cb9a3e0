#include "disks/image/checksums.h"

#include <gnutls/crypto.h>

#include "base/error.h"
#include "base/text.h"

/* The first digest, SHA-256, is always computed. */
static const struct {
    const char *name;
    size_t offset; /* In ChecksumSpec. */
    gnutls_digest_algorithm_t algorithm;
} digests[] = {
    { "sha256", offsetof(ChecksumSpec, sha256), GNUTLS_DIG_SHA256 },
    { "md5", offsetof(ChecksumSpec, md5), GNUTLS_DIG_MD5 },
    { "sha1", offsetof(ChecksumSpec, sha1), GNUTLS_DIG_SHA1 },
    { "sha512", offsetof(ChecksumSpec, sha512), GNUTLS_DIG_SHA512 },
    { "streebog256", offsetof(ChecksumSpec, streebog256), GNUTLS_DIG_STREEBOG_256 },
    { "streebog512", offsetof(ChecksumSpec, streebog512), GNUTLS_DIG_STREEBOG_512 },
};

struct Checksums {
    ChecksumSpec *checksum;
    gnutls_hash_hd_t hashes[G_N_ELEMENTS(digests)];
};

static const char *expected_sum(const Checksums *sums, size_t digest)
{
    return text_or_null(G_STRUCT_MEMBER(const char *, sums->checksum, digests[digest].offset));
}

Checksums *checksums_new(const ChecksumSpec *checksum, GError **error)
{
    g_autoptr(Checksums) sums = g_new0(Checksums, 1);
    sums->checksum = typed_dup(checksum);
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++) {
        if ((i == 0 || expected_sum(sums, i)) &&
            gnutls_hash_init(&sums->hashes[i], digests[i].algorithm) != 0) {
            fail(error, ERROR_INVALID, "this host's GnuTLS lacks %s; give another checksum",
                 digests[i].name);
            return NULL;
        }
    }
    return g_steal_pointer(&sums);
}

void checksums_free(Checksums *sums)
{
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++)
        if (sums->hashes[i])
            gnutls_hash_deinit(sums->hashes[i], NULL);
    typed_free(sums->checksum);
    g_free(sums);
}

void checksums_add(Checksums *sums, const void *bytes, size_t length)
{
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++)
        if (sums->hashes[i])
            gnutls_hash(sums->hashes[i], bytes, length);
}

static char *read_sum(Checksums *sums, size_t digest)
{
    guint8 sum[64];
    GString *hex = g_string_new(NULL);
    gnutls_hash_output(sums->hashes[digest], sum);
    for (size_t i = 0; i < gnutls_hash_get_len(digests[digest].algorithm); i++)
        g_string_append_printf(hex, "%02x", sum[i]);
    return g_string_free(hex, FALSE);
}

char *checksums_verify(Checksums *sums, GError **error)
{
    g_autofree char *sha256 = read_sum(sums, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++) {
        const char *expected = expected_sum(sums, i);
        if (!expected)
            continue;
        g_autofree char *found = i ? read_sum(sums, i) : g_strdup(sha256);
        if (g_ascii_strcasecmp(found, expected) != 0) {
            fail(error, ERROR_INVALID,
                 "the file's %s is %s, not %s; check the source and the checksum", digests[i].name,
                 found, expected);
            return NULL;
        }
    }
    return g_steal_pointer(&sha256);
}
