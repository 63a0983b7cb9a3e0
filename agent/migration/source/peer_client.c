#include "agent/migration/source/peer_client.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "agent/migration/protocol/peers.h"
#include "base/error.h"
#include "base/text.h"

enum {
    PROBES_PER_TIMEOUT = 4,
};

struct PeerClient {
    CURL *curl;
    Peer *peer;
    struct curl_slist *headers;
    gboolean has_connected, has_responded;
};

static size_t append_response(char *bytes, size_t size G_GNUC_UNUSED, size_t length, void *data)
{
    GString *response = data;
    if (response->len + length > PEER_MAX_BODY_BYTES)
        return 0;
    g_string_append_len(response, bytes, (gssize)length);
    return length;
}

static int is_cancelled(void *cancellable, curl_off_t to_receive G_GNUC_UNUSED,
                        curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                        curl_off_t sent G_GNUC_UNUSED)
{
    return g_cancellable_is_cancelled(cancellable);
}

/* Makes a dead link fail even a request that has a long timeout. */
static int set_tcp_user_timeout(void *timeout_s, curl_socket_t socket,
                                curlsocktype purpose G_GNUC_UNUSED)
{
    unsigned timeout_ms = GPOINTER_TO_UINT(timeout_s) * 1000;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms, sizeof timeout_ms);
    return CURL_SOCKOPT_OK;
}

PeerClient *peer_client_new(const Identity *identity, const Peer *peer, unsigned timeout_s)
{
    PeerClient *client = g_new(PeerClient, 1);
    *client = (PeerClient){ curl_easy_init(), as_peer(object_ref(peer)),
                            curl_slist_append(NULL, "Expect:") };
    client->headers = curl_slist_append(client->headers, "Content-Type: application/octet-stream");
    CURL *curl = client->curl;
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, identity->certificate_path);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, identity->key_path);
    /* curl still checks the pinned key, which is stricter than a chain or host name check. */
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    /* Loading the system's CA certificates would take longer than the handshake. */
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_SSL_SESSIONID_CACHE, 0L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)timeout_s);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)timeout_s / PROBES_PER_TIMEOUT + 1);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)timeout_s / PROBES_PER_TIMEOUT + 1);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, set_tcp_user_timeout);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, GUINT_TO_POINTER(timeout_s));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_response);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    peer_client_set_timeout(client, timeout_s);
    return client;
}

void peer_client_free(PeerClient *client)
{
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->headers);
    object_unref(client->peer);
    g_free(client);
}

void peer_client_set_timeout(PeerClient *client, unsigned timeout_s)
{
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, (long)timeout_s);
}

gboolean peer_client_has_connected(const PeerClient *client)
{
    return client->has_connected;
}

static const char *describe_failure(CURLcode code, gboolean has_responded)
{
    switch (code) {
    case CURLE_SSL_PINNEDPUBKEYNOTMATCH:
        return "it has another certificate than it was paired with; run dvpnode peer add again";
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
        return has_responded
                   ? "the connection has broken"
                   : "it has hung up, as it does unless dvpnode peer add was run there too";
    case CURLE_OPERATION_TIMEDOUT:
        return "it has not answered in time";
    case CURLE_COULDNT_CONNECT:
        return "nothing accepts the connection; see [migration] listen there";
    default:
        return curl_easy_strerror(code);
    }
}

static PeerReply *parse_response(const PeerClient *client, const GString *text, GError **error)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    g_autoptr(json_t) json = json_parse(text->str, text->len, NULL);
    g_autoptr(PeerReply) response = g_new0(PeerReply, 1);
    typed_from_json(response, json);
    /* A list with a mistyped item reads as empty, which would pass for consent. */
    gboolean is_mistyped = json_object_get(extra_fields(&response->extra), "obstacles") ||
                           json_object_get(extra_fields(&response->extra), "wanted");
    if (status == 200 && json_is_object(json) && !is_mistyped)
        return g_steal_pointer(&response);
    fail(error, ERROR_FAILED, "%s answers: %s", object_name(client->peer),
         response->message ? response->message : "an unexpected response");
    return NULL;
}

static PeerReply *send_request(PeerClient *client, const char *method, const char *path,
                               const char *bytes, gsize length, GCancellable *cancellable,
                               GError **error)
{
    CURL *curl = client->curl;
    const char *name = object_name(client->peer);
    g_auto(Certificate) certificate = { 0 };
    g_autoptr(GError) certificate_error = NULL;
    if (!peers_read_certificate(client->peer, &certificate, &certificate_error)) {
        fail(error, ERROR_UNREACHABLE, "%s is not contacted, since %s", name,
             certificate_error->message);
        return NULL;
    }

    const char *address = client->peer->spec.address;
    g_autofree char *url = g_strconcat("https://", address, PEER_API, path, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    curl_easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, certificate.key_pin);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, text);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, cancellable);
    CURLcode code = curl_easy_perform(curl);

    long sent_bytes = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    client->has_connected |= sent_bytes > 0;
    client->has_responded |= code == CURLE_OK;
    if (code == CURLE_OK)
        return parse_response(client, text, error);
    if (!g_cancellable_set_error_if_cancelled(cancellable, error))
        fail(error, ERROR_UNREACHABLE, "cannot reach %s at %s: %s", name, address,
             describe_failure(code, client->has_responded));
    return NULL;
}

PeerReply *peer_client_post(PeerClient *client, const char *path, const json_t *body,
                            GCancellable *cancellable, GError **error)
{
    g_autofree char *text = body ? json_print(body) : g_strdup("{}");
    return send_request(client, "POST", path, text, strlen(text), cancellable, error);
}

gboolean peer_client_put(PeerClient *client, const char *path, const char *bytes, gsize length,
                         GCancellable *cancellable, GError **error)
{
    g_autoptr(PeerReply) response =
        send_request(client, "PUT", path, bytes, length, cancellable, error);
    return response != NULL;
}
