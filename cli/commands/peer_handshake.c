#include "cli/commands/peer_handshake.h"

#include <curl/curl.h>

#include "base/error.h"

#define PEM_FIELD "Cert:"

enum {
    HANDSHAKE_TIMEOUT_S = 15,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

static char *find_pem(CURL *curl)
{
    struct curl_certinfo *chain = NULL;
    if (curl_easy_getinfo(curl, CURLINFO_CERTINFO, &chain) != CURLE_OK || chain->num_of_certs < 1)
        return NULL;
    for (const struct curl_slist *field = chain->certinfo[0]; field; field = field->next)
        if (g_str_has_prefix(field->data, PEM_FIELD))
            return g_strdup(field->data + strlen(PEM_FIELD));
    return NULL;
}

gboolean peer_handshake_fetch(const char *address, PeerHandshake *handshake, GError **error)
{
    g_autofree char *url = g_strconcat("https://", address, "/", NULL);
    char cause[CURL_ERROR_SIZE] = "";
    g_autoptr(CURL) curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_CERTINFO, 1L);
    /* No CA has signed the certificate. The operator verifies its fingerprint instead. */
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)HANDSHAKE_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    CURLcode code = curl_easy_perform(curl);
    if (code != CURLE_OK)
        return fail(error, ERROR_UNREACHABLE,
                    "no agent answers at %s: %s. Check [migration] listen on that host, and the "
                    "firewall",
                    address, *cause ? cause : curl_easy_strerror(code));

    const char *local_ip = NULL;
    curl_easy_getinfo(curl, CURLINFO_LOCAL_IP, &local_ip);
    *handshake = (PeerHandshake){ find_pem(curl), g_strdup(local_ip) };
    return handshake->pem || fail(error, ERROR_FAILED, "%s presented no certificate", address);
}

void peer_handshake_clear(PeerHandshake *handshake)
{
    g_clear_pointer(&handshake->pem, g_free);
    g_clear_pointer(&handshake->local_ip, g_free);
}
