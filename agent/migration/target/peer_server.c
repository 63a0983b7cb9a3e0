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

#define PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3"

enum {
    MOST_CONNECTIONS = 256,
    MOST_CONNECTIONS_PER_ADDRESS = 32,
    STRANGER_TIMEOUT_S = 10,
    /* The connection that made the offer is to be open still for the commit. */
    PEER_TIMEOUT_S = 900,
};

typedef struct {
    void (*run)(Agent *agent, gpointer data);
    gpointer data;
    gboolean is_done;
} Errand;

struct Door {
    Agent *agent;
    PeerHandler handler;
    struct MHD_Daemon *daemon;
    Alarm *bell;
    GMutex mutex;
    GCond errand_done;
    GQueue errands;
    unsigned answering;
    gboolean is_closing;
};

typedef struct {
    char *fingerprint;
    json_t *peer;
} Recognition;

static void run_errands(gpointer data)
{
    Door *door = data;
    g_mutex_lock(&door->mutex);
    for (guint left = door->errands.length; left; left--) {
        Errand *errand = g_queue_pop_head(&door->errands);
        g_mutex_unlock(&door->mutex);
        errand->run(door->agent, errand->data);
        g_mutex_lock(&door->mutex);
        errand->is_done = TRUE;
        g_cond_broadcast(&door->errand_done);
    }
    g_mutex_unlock(&door->mutex);
}

void door_send_in(Door *door, void (*errand)(Agent *agent, gpointer data), gpointer data)
{
    Errand sent = { errand, data };
    LOCK_TO_END_OF_BLOCK(&door->mutex);
    g_queue_push_tail(&door->errands, &sent);
    alarm_set(door->bell, 0);
    while (!sent.is_done)
        g_cond_wait(&door->errand_done, &door->mutex);
}

static void find_peer(Agent *agent, gpointer data)
{
    Recognition *recognition = data;
    recognition->peer = json_incref(peers_find_caller(agent, recognition->fingerprint));
}

/* The handshake has shown that the client has this certificate's key. */
static json_t *recognize(Door *door, struct MHD_Connection *connection)
{
    gnutls_session_t session =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    if (!chain || !count)
        return NULL;
    g_autofree char *fingerprint = certificate_fingerprint(chain->data, chain->size);
    Recognition recognition = { fingerprint };
    door_send_in(door, find_peer, &recognition);
    return recognition.peer;
}

static enum MHD_Result begin_visit(Door *door, struct MHD_Connection *connection, void **state)
{
    json_t *peer = recognize(door, connection);
    if (!peer)
        return MHD_NO;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)PEER_TIMEOUT_S);
    Visit *visit = *state = g_new(Visit, 1);
    *visit = (Visit){ door, peer, .body = g_string_new(NULL) };
    return MHD_YES;
}

static enum MHD_Result answer(struct MHD_Connection *connection, Visit *visit)
{
    g_autoptr(GError) error = NULL;
    visit->offset = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "offset");
    g_autoptr(json_t) body = visit->door->handler(visit, &error);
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

static gboolean count_in(Door *door, int change)
{
    LOCK_TO_END_OF_BLOCK(&door->mutex);
    door->answering += (unsigned)change;
    return !door->is_closing;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *bytes, size_t *length, void **state)
{
    Door *door = data;
    Visit *visit = *state;
    if (visit && *length) {
        g_string_append_len(visit->body, bytes, (gssize)*length);
        *length = 0;
        return visit->body->len <= PEER_MOST_BODY_BYTES ? MHD_YES : MHD_NO;
    }
    if (visit) {
        visit->method = method;
        visit->path = path;
    }
    enum MHD_Result result = !count_in(door, 1) ? MHD_NO
                             : visit            ? answer(connection, visit)
                                                : begin_visit(door, connection, state);
    count_in(door, -1);
    return result;
}

static void on_request_end(void *data G_GNUC_UNUSED,
                           struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                           enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    Visit *visit = g_steal_pointer(state);
    if (!visit)
        return;
    json_decref(visit->peer);
    g_string_free(visit->body, TRUE);
    g_free(visit);
}

static void door_free(Door *door)
{
    alarm_free(door->bell);
    g_free(door);
}

Door *door_open(Agent *agent, const Identity *identity, PeerHandler handler, GError **error)
{
    const char *address = agent->config->migration.listen;
    int port = port_open("[migration] listen", address, error);
    if (port < 0)
        return NULL;
    /* Connections inherit it. A handshake's small writes would each wait for an acknowledgement. */
    setsockopt(port, IPPROTO_TCP, TCP_NODELAY, &(int){ TRUE }, sizeof(int));
    Door *door = g_new0(Door, 1);
    door->handler = handler;
    door->agent = agent;
    door->bell = alarm_new(run_errands, door);
    /* With a trusted authority it asks for the client's certificate. No chain is checked. */
    // clang-format off
    door->daemon = MHD_start_daemon(
        MHD_USE_TLS | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
        NULL, NULL, on_request, door,
        MHD_OPTION_LISTEN_SOCKET, port,
        MHD_OPTION_HTTPS_MEM_CERT, identity->pem,
        MHD_OPTION_HTTPS_MEM_KEY, identity->key_pem,
        MHD_OPTION_HTTPS_MEM_TRUST, identity->pem,
        MHD_OPTION_HTTPS_PRIORITIES, PRIORITIES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS_PER_ADDRESS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)STRANGER_TIMEOUT_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
        MHD_OPTION_END);
    // clang-format on
    if (door->daemon)
        return door;
    fail(error, ERROR_FAILED, "cannot serve HTTPS on %s with the key %s", address,
         identity->key_path);
    door_free(door);
    return NULL;
}

gboolean door_close(Door *door)
{
    g_mutex_lock(&door->mutex);
    door->is_closing = TRUE;
    gboolean is_idle = door->answering == 0;
    g_mutex_unlock(&door->mutex);
    if (is_idle) {
        MHD_stop_daemon(door->daemon);
        door_free(door);
    }
    return is_idle;
}
