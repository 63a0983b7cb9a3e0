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

gboolean peer_handshake_fetch(const char *address, PeerHandshake *greeting, GError **error)
{
    g_autofree char *url = g_strconcat("https://", address, "/", NULL);
    char cause[CURL_ERROR_SIZE] = "";
    g_autoptr(CURL) curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_CERTINFO, 1L);
    /* No authority has signed it. The operator vouches for its fingerprint. */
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

    const char *own_ip = NULL;
    curl_easy_getinfo(curl, CURLINFO_LOCAL_IP, &own_ip);
    *greeting = (PeerHandshake){ find_pem(curl), g_strdup(own_ip) };
    return greeting->pem || fail(error, ERROR_FAILED, "%s has shown no certificate", address);
}

void peer_handshake_clear(PeerHandshake *greeting)
{
    g_clear_pointer(&greeting->pem, g_free);
    g_clear_pointer(&greeting->own_ip, g_free);
}
