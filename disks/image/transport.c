#include "disks/image/transport.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum {
    STALLED_BYTES_PER_S = 100,
};

static int on_progress(void *cancellable, curl_off_t to_receive G_GNUC_UNUSED,
                       curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                       curl_off_t sent G_GNUC_UNUSED)
{
    return g_cancellable_is_cancelled(cancellable);
}

/* libcurl's GnuTLS backend accepts only one CA file, and only by path. */
static gboolean add_ca_bundle(Transport *transport, const char *bundle_base64, GError **error)
{
    const char *system_path = NULL;
    g_autofree char *system_bundle = NULL;
    curl_easy_getinfo(transport->curl, CURLINFO_CAINFO, &system_path);
    if (system_path)
        g_file_get_contents(system_path, &system_bundle, NULL, NULL);

    gsize length = 0;
    g_autofree char *bundle = (char *)g_base64_decode(bundle_base64, &length);
    g_autoptr(GString) all = g_string_new(system_bundle);
    g_string_append_len(g_string_append_c(all, '\n'), bundle, (gssize)length);

    g_autofree char *path = NULL;
    transport->bundle_fd = file_create_in_memory("ca-bundle", all->str, all->len, &path);
    if (transport->bundle_fd < 0)
        return fail_errno(error, "cannot store the caBundle in memory");
    curl_easy_setopt(transport->curl, CURLOPT_CAINFO, path);
    return TRUE;
}

gboolean transport_open(Transport *transport, const Http *http, GError **error)
{
    CURL *curl = curl_easy_init();
    *transport = (Transport){ curl, -1 };
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, http->settings->proxy);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, http->settings->no_proxy);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "dvpnode/" DVPNODE_VERSION);

    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)http->settings->stall_timeout_s);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)STALLED_BYTES_PER_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)http->settings->stall_timeout_s);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)FILE_CHUNK_BYTES);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http->cancellable);
    return text_is_empty(http->ca_bundle_base64) ||
           add_ca_bundle(transport, http->ca_bundle_base64, error);
}

void transport_close(Transport *transport)
{
    curl_easy_cleanup(transport->curl);
    if (transport->bundle_fd >= 0)
        close(transport->bundle_fd);
}

long transport_status(const Transport *transport)
{
    long status = 0;
    curl_easy_getinfo(transport->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

char *transport_header(const Transport *transport, const char *name, size_t index)
{
    struct curl_header *header;
    return curl_easy_header(transport->curl, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? g_strdup(header->value)
               : NULL;
}

gboolean transport_fail(const Transport *transport, const Http *http, CURLcode code, GError **error)
{
    long tunnel = 0;
    curl_easy_getinfo(transport->curl, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (tunnel >= 400)
        return fail(error, tunnel == 403 || tunnel == 407 ? ERROR_INVALID : ERROR_FAILED,
                    "the proxy answered with HTTP status %ld; check %s", tunnel,
                    tunnel == 407 ? "its credentials" : "that it can and may reach the server");
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return fail(error, ERROR_INVALID,
                    "the server's certificate is not trusted; give its CA certificate in caBundle");
    case CURLE_OPERATION_TIMEDOUT:
        return fail(error, ERROR_FAILED, "the download has stalled for %u s",
                    http->settings->stall_timeout_s);
    default:
        return fail(error, ERROR_FAILED, "the download failed: %s", curl_easy_strerror(code));
    }
}
