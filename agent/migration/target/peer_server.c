#include "agent/migration/target/peer_server.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "agent/config/listen_address.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/source/peer_client.h"
#include "api/failure.h"
#include "base/error.h"
#include "base/lock.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3"

enum {
    MAX_CONNECTIONS = 256,
    MAX_CONNECTIONS_PER_ADDRESS = 32,
    UNAUTHENTICATED_TIMEOUT_S = 10,
    /* Long enough for the connection that sent the offer to stay open until the commit. */
    PEER_TIMEOUT_S = 900,
};

typedef struct {
    void (*run)(Peering *peering, gpointer data);
    gpointer data;
    gboolean is_done;
} MainCall;

struct PeerServer {
    Peering *peering;
    PeerHandler handler;
    struct MHD_Daemon *daemon;
    Timer *wakeup;
    GMutex mutex;
    GCond call_done;
    GQueue calls;
    unsigned active_requests;
    gboolean is_closing;
};

typedef struct {
    char *fingerprint;
    Peer *peer;
} PeerLookup;

static void run_calls(gpointer data)
{
    PeerServer *server = data;
    g_mutex_lock(&server->mutex);
    for (guint left = server->calls.length; left; left--) {
        MainCall *call = g_queue_pop_head(&server->calls);
        g_mutex_unlock(&server->mutex);
        call->run(server->peering, call->data);
        g_mutex_lock(&server->mutex);
        call->is_done = TRUE;
        g_cond_broadcast(&server->call_done);
    }
    g_mutex_unlock(&server->mutex);
}

void peer_server_invoke_on_main(PeerServer *server, void (*func)(Peering *peering, gpointer data),
                                gpointer data)
{
    MainCall call = { func, data };
    LOCK_TO_END_OF_BLOCK(&server->mutex);
    g_queue_push_tail(&server->calls, &call);
    timer_set(server->wakeup, 0);
    while (!call.is_done)
        g_cond_wait(&server->call_done, &server->mutex);
}

static void find_peer_on_main(Peering *peering, gpointer data)
{
    PeerLookup *lookup = data;
    lookup->peer =
        as_peer(object_ref(peers_find_by_fingerprint(peering->host->runtime, lookup->fingerprint)));
}

/* Returns the client's Peer, or NULL. The handshake has proved that the client has the key. */
static Peer *authenticate(PeerServer *server, struct MHD_Connection *connection)
{
    gnutls_session_t session =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    if (!chain || !count)
        return NULL;
    g_autofree char *fingerprint = certificate_fingerprint(chain->data, chain->size);
    PeerLookup lookup = { fingerprint };
    peer_server_invoke_on_main(server, find_peer_on_main, &lookup);
    return lookup.peer;
}

static enum MHD_Result begin_request(PeerServer *server, struct MHD_Connection *connection,
                                     void **state)
{
    Peer *peer = authenticate(server, connection);
    if (!peer)
        return MHD_NO;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)PEER_TIMEOUT_S);
    PeerRequest *request = *state = g_new(PeerRequest, 1);
    *request = (PeerRequest){ server, peer, .body = g_string_new(NULL) };
    return MHD_YES;
}

static enum MHD_Result respond(struct MHD_Connection *connection, PeerRequest *request)
{
    g_autoptr(GError) error = NULL;
    request->offset = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "offset");
    g_autoptr(json_t) body = request->server->handler(request, &error);
    if (error)
        body = failure_from_error(error, NULL);
    char *text = json_print(body);
    struct MHD_Response *reply =
        MHD_create_response_from_buffer_with_free_callback(strlen(text), text, g_free);
    MHD_add_response_header(reply, "Content-Type", "application/json");
    enum MHD_Result result = MHD_queue_response(
        connection, error ? (unsigned)json_integer_at(body, "code") : MHD_HTTP_OK, reply);
    MHD_destroy_response(reply);
    return result;
}

/* Adjusts the number of active requests. Returns FALSE if the server is closing. */
static gboolean count_request(PeerServer *server, int delta)
{
    LOCK_TO_END_OF_BLOCK(&server->mutex);
    server->active_requests += (unsigned)delta;
    return !server->is_closing;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *bytes, size_t *length, void **state)
{
    PeerServer *server = data;
    PeerRequest *request = *state;
    if (request && *length) {
        g_string_append_len(request->body, bytes, (gssize)*length);
        *length = 0;
        return request->body->len <= PEER_MAX_BODY_BYTES ? MHD_YES : MHD_NO;
    }
    if (request) {
        request->method = method;
        request->path = path;
    }
    enum MHD_Result result = !count_request(server, 1) ? MHD_NO
                             : request                 ? respond(connection, request)
                                                       : begin_request(server, connection, state);
    count_request(server, -1);
    return result;
}

static void on_request_end(void *data G_GNUC_UNUSED,
                           struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                           enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    PeerRequest *request = g_steal_pointer(state);
    if (!request)
        return;
    object_unref(request->peer);
    g_string_free(request->body, TRUE);
    g_free(request);
}

static void server_free(PeerServer *server)
{
    timer_free(server->wakeup);
    g_free(server);
}

PeerServer *peer_server_start(Peering *peering, PeerHandler handler, GError **error)
{
    const char *address = peering->host->runtime->config->migration.listen;
    const Identity *identity = peering->identity;
    int listen_fd = listen_address_open("[migration] listen", address, error);
    if (listen_fd < 0)
        return NULL;
    /* Connections inherit TCP_NODELAY. Without it, each small handshake write waits for an ACK. */
    setsockopt(listen_fd, IPPROTO_TCP, TCP_NODELAY, &(int){ TRUE }, sizeof(int));
    PeerServer *server = g_new0(PeerServer, 1);
    server->handler = handler;
    server->peering = peering;
    server->wakeup = timer_new(run_calls, server);
    /* MEM_TRUST only makes the server ask for a client certificate. No chain is verified. */
    // clang-format off
    server->daemon = MHD_start_daemon(
        MHD_USE_TLS | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
        NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listen_fd,
        MHD_OPTION_HTTPS_MEM_CERT, identity->pem,
        MHD_OPTION_HTTPS_MEM_KEY, identity->key_pem,
        MHD_OPTION_HTTPS_MEM_TRUST, identity->pem,
        MHD_OPTION_HTTPS_PRIORITIES, TLS_PRIORITIES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS_PER_ADDRESS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)UNAUTHENTICATED_TIMEOUT_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_END);
    // clang-format on
    if (server->daemon)
        return server;
    fail(error, ERROR_FAILED, "cannot serve HTTPS on %s with the key %s", address,
         identity->key_path);
    server_free(server);
    return NULL;
}

gboolean peer_server_stop(PeerServer *server)
{
    g_mutex_lock(&server->mutex);
    server->is_closing = TRUE;
    gboolean is_idle = server->active_requests == 0;
    g_mutex_unlock(&server->mutex);
    if (is_idle) {
        MHD_stop_daemon(server->daemon);
        server_free(server);
    }
    return is_idle;
}
