#include "model/certificate.h"

#include <gnutls/abstract.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>

#include "base/clock.h"
#include "base/error.h"

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_crt_t, gnutls_x509_crt_deinit, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_pubkey_t, gnutls_pubkey_deinit, NULL)

char *certificate_fingerprint(const guint8 *der, gsize length)
{
    g_autofree char *digits = g_compute_checksum_for_data(G_CHECKSUM_SHA256, der, length);
    return g_strconcat("sha256:", digits, NULL);
}

static char *read_key_pin(gnutls_x509_crt_t parsed)
{
    g_auto(gnutls_pubkey_t) key = NULL;
    gnutls_datum_t der;
    guint8 digest[32];
    if (gnutls_pubkey_init(&key) != 0 || gnutls_pubkey_import_x509(key, parsed, 0) != 0 ||
        gnutls_pubkey_export2(key, GNUTLS_X509_FMT_DER, &der) != 0)
        return NULL;
    gnutls_hash_fast(GNUTLS_DIG_SHA256, der.data, der.size, digest);
    gnutls_free(der.data);
    g_autofree char *text = g_base64_encode(digest, sizeof digest);
    return g_strconcat("sha256//", text, NULL);
}

gboolean certificate_read(const char *pem, Certificate *certificate, GError **error)
{
    g_auto(gnutls_x509_crt_t) parsed = NULL;
    gnutls_datum_t text = { (unsigned char *)pem, pem ? (unsigned)strlen(pem) : 0 }, der;
    if (!pem || gnutls_x509_crt_init(&parsed) != 0 ||
        gnutls_x509_crt_import(parsed, &text, GNUTLS_X509_FMT_PEM) != 0 ||
        gnutls_x509_crt_export2(parsed, GNUTLS_X509_FMT_DER, &der) != 0)
        return fail(error, ERROR_INVALID, "is not a certificate in PEM");

    char name[256] = "";
    size_t length = sizeof name - 1;
    gnutls_x509_crt_get_dn_by_oid(parsed, GNUTLS_OID_X520_COMMON_NAME, 0, 0, name, &length);
    *certificate = (Certificate){
        .name = g_strdup(name),
        .fingerprint = certificate_fingerprint(der.data, der.size),
        .key_pin = read_key_pin(parsed),
        .valid_from_s = gnutls_x509_crt_get_activation_time(parsed),
        .valid_until_s = gnutls_x509_crt_get_expiration_time(parsed),
    };
    gnutls_free(der.data);
    return certificate->key_pin || fail(error, ERROR_INVALID, "has a key that cannot be read");
}

void certificate_clear(Certificate *certificate)
{
    g_clear_pointer(&certificate->name, g_free);
    g_clear_pointer(&certificate->fingerprint, g_free);
    g_clear_pointer(&certificate->key_pin, g_free);
}

gboolean certificate_check_time(const Certificate *certificate, GError **error)
{
    gint64 now_s = clock_now_s();
    gboolean is_early = now_s < certificate->valid_from_s;
    if (!is_early && now_s <= certificate->valid_until_s)
        return TRUE;
    g_autofree char *time =
        clock_format(is_early ? certificate->valid_from_s : certificate->valid_until_s);
    return fail(error, ERROR_INVALID, "its certificate %s %s",
                is_early ? "is not valid before" : "expired at", time ? time : "an unknown time");
}
