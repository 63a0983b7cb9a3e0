#include "client/endpoint.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/error.h"

enum {
    /* A watch may be idle for minutes, so only TCP keepalives can detect a dead server. */
    KEEPALIVE_S = 10,
    USER_TIMEOUT_MS = 30 * 1000,
};

Endpoint *endpoint_of_socket(const char *path)
{
    return g_rc_box_dup(sizeof(Endpoint), (&(Endpoint){ g_strdup(path), .is_socket = TRUE }));
}

static void endpoint_clear(gpointer data)
{
    Endpoint *endpoint = data;
    g_free(endpoint->address);
    g_free(endpoint->ca_file);
    g_free(endpoint->certificate_file);
    g_free(endpoint->key_file);
    g_free(endpoint->token);
    g_free(endpoint->token_file);
    g_free(endpoint->proxy_url);
}

void endpoint_unref(Endpoint *endpoint)
{
    g_rc_box_release_full(endpoint, endpoint_clear);
}

static int set_user_timeout(void *data G_GNUC_UNUSED, curl_socket_t fd,
                            curlsocktype purpose G_GNUC_UNUSED)
{
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ USER_TIMEOUT_MS }, sizeof(int));
    return CURL_SOCKOPT_OK;
}

static void set_credentials(const Endpoint *endpoint, CURL *curl)
{
    if (endpoint->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, endpoint->skip_tls_verify ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, endpoint->skip_tls_verify ? 0L : 2L);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, endpoint->certificate_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, endpoint->key_file);

    g_autofree char *token = NULL;
    if (!endpoint->token_file || !g_file_get_contents(endpoint->token_file, &token, NULL, NULL))
        token = g_strdup(endpoint->token);
    if (token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, g_strstrip(token));
    }
}

void endpoint_configure(const Endpoint *endpoint, CURL *curl, const char *path)
{
    g_autofree char *url =
        g_strconcat(endpoint->is_socket ? "http://localhost" : endpoint->address, path, NULL);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, endpoint->proxy_url ? endpoint->proxy_url : "");
    if (endpoint->is_socket) {
        curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, endpoint->address);
        return;
    }
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "dvpnode/" DVPNODE_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)KEEPALIVE_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_S);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, set_user_timeout);
    set_credentials(endpoint, curl);
}

gboolean endpoint_fail(const Endpoint *endpoint, CURL *curl, CURLcode code, GError **error)
{
    long os_errno = 0;
    /* After any other failure, the errno may be left over from an earlier call. */
    if (code == CURLE_COULDNT_CONNECT)
        curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &os_errno);
    const char *cause = os_errno ? g_strerror((int)os_errno) : curl_easy_strerror(code);
    if (!endpoint->is_socket)
        return fail(error, ERROR_UNREACHABLE, "no answer from the cluster at %s: %s",
                    endpoint->address, cause);
    return fail(error, ERROR_UNREACHABLE,
                "no answer from the agent at %s: %s. Start it with `dvpnode serve`, or name "
                "another socket with --socket or DVPNODE_SOCKET",
                endpoint->address, cause);
}
