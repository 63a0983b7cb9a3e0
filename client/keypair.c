#include "client/keypair.h"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>

#include "base/clock.h"
#include "base/error.h"

enum {
    /* Allows for clock skew, and for clocks that are set back. */
    BACKDATING_S = 24 * 3600,
};

typedef struct {
    gnutls_x509_crt_t certificate;
    gnutls_x509_privkey_t key;
} Parsed;

static void parsed_clear(Parsed *parsed)
{
    g_clear_pointer(&parsed->certificate, gnutls_x509_crt_deinit);
    g_clear_pointer(&parsed->key, gnutls_x509_privkey_deinit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parsed, parsed_clear)

static gboolean parsed_init(Parsed *parsed)
{
    return gnutls_x509_crt_init(&parsed->certificate) == 0 &&
           gnutls_x509_privkey_init(&parsed->key) == 0;
}

static gboolean parsed_read(Parsed *parsed, const Keypair *keypair)
{
    gnutls_datum_t pem = { (guint8 *)keypair->pem, (unsigned)strlen(keypair->pem) };
    gnutls_datum_t key = { (guint8 *)keypair->key_pem, (unsigned)strlen(keypair->key_pem) };
    return parsed_init(parsed) &&
           gnutls_x509_crt_import(parsed->certificate, &pem, GNUTLS_X509_FMT_PEM) == 0 &&
           gnutls_x509_privkey_import(parsed->key, &key, GNUTLS_X509_FMT_PEM) == 0;
}

static gboolean add_names(gnutls_x509_crt_t certificate, const KeypairRequest *request)
{
    static const guint8 loopback[] = { 127, 0, 0, 1 };
    return gnutls_x509_crt_set_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, request->name,
                                         (unsigned)strlen(request->name)) == 0 &&
           (!request->loopback ||
            gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, loopback,
                                                 sizeof loopback, GNUTLS_FSAN_APPEND) == 0) &&
           (!request->host || gnutls_x509_crt_set_subject_alt_name(
                                  certificate, GNUTLS_SAN_DNSNAME, request->host,
                                  (unsigned)strlen(request->host), GNUTLS_FSAN_APPEND) == 0);
}

static gboolean add_key_usage(gnutls_x509_crt_t certificate, const KeypairRequest *request)
{
    if (request->is_ca)
        return gnutls_x509_crt_set_basic_constraints(certificate, TRUE, 0) == 0 &&
               gnutls_x509_crt_set_key_usage(certificate, GNUTLS_KEY_DIGITAL_SIGNATURE |
                                                              GNUTLS_KEY_KEY_CERT_SIGN) == 0;
    return gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, 0) == 0 &&
           gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_CLIENT, 0) == 0;
}

static gboolean parsed_generate(Parsed *parsed, const KeypairRequest *request)
{
    guint8 serial[16] = { 1 };
    return parsed_init(parsed) &&
           gnutls_x509_privkey_generate(parsed->key, GNUTLS_PK_ECDSA,
                                        GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0) == 0 &&
           gnutls_rnd(GNUTLS_RND_NONCE, serial + 1, sizeof serial - 1) == 0 &&
           gnutls_x509_crt_set_version(parsed->certificate, 3) == 0 &&
           gnutls_x509_crt_set_serial(parsed->certificate, serial, sizeof serial) == 0 &&
           gnutls_x509_crt_set_key(parsed->certificate, parsed->key) == 0 &&
           gnutls_x509_crt_set_activation_time(parsed->certificate, clock_now_s() - BACKDATING_S) ==
               0 &&
           gnutls_x509_crt_set_expiration_time(parsed->certificate, request->until_s) == 0 &&
           add_names(parsed->certificate, request) && add_key_usage(parsed->certificate, request);
}

static char *steal_text(gnutls_datum_t datum)
{
    char *text = g_strndup((const char *)datum.data, datum.size);
    gnutls_free(datum.data);
    return text;
}

gboolean keypair_generate(const KeypairRequest *request, Keypair *keypair, GError **error)
{
    g_auto(Parsed) subject = { 0 }, issuer = { 0 };
    const Parsed *signer = request->signer ? &issuer : &subject;
    gnutls_datum_t pem = { 0 }, key = { 0 };
    gboolean succeeded =
        parsed_generate(&subject, request) &&
        (!request->signer || parsed_read(&issuer, request->signer)) &&
        gnutls_x509_crt_sign2(subject.certificate, signer->certificate, signer->key,
                              GNUTLS_DIG_SHA256, 0) == 0 &&
        gnutls_x509_crt_export2(subject.certificate, GNUTLS_X509_FMT_PEM, &pem) == 0 &&
        gnutls_x509_privkey_export2(subject.key, GNUTLS_X509_FMT_PEM, &key) == 0;
    *keypair = (Keypair){ steal_text(pem), steal_text(key) };
    return succeeded ||
           fail(error, ERROR_FAILED, "GnuTLS cannot generate a P-256 key and a certificate for it");
}

void keypair_clear(Keypair *keypair)
{
    g_clear_pointer(&keypair->pem, g_free);
    g_clear_pointer(&keypair->key_pem, g_free);
}

char *keypair_dh_parameters(void)
{
    gnutls_dh_params_t parameters = NULL;
    gnutls_datum_t pem = { 0 };
    if (gnutls_dh_params_init(&parameters) != 0)
        return NULL;
    if (gnutls_dh_params_import_raw(parameters, &gnutls_ffdhe_2048_group_prime,
                                    &gnutls_ffdhe_2048_group_generator) == 0)
        gnutls_dh_params_export2_pkcs3(parameters, GNUTLS_X509_FMT_PEM, &pem);
    gnutls_dh_params_deinit(parameters);
    return steal_text(pem);
}
