#include "agent/apiserver/server.h"

#include "agent/apiserver/client_limits.h"
#include "agent/apiserver/console.h"
#include "agent/apiserver/listener.h"
#include "agent/apiserver/reply.h"
#include "agent/apiserver/upload_pipe.h"
#include "agent/metrics/metrics.h"
#include "api/console.h"
#include "api/failure.h"
#include "base/error.h"

enum {
    /* For those that are being turned away. */
    SPARE_CONNECTIONS = 32,
    IDLE_TIMEOUT_S = 60,
    /* A body past the limit is read this far, so that its sender gets an answer, and then cut off.
     */
    MAX_DISCARDED_BYTES = 64 * 1024 * 1024,
    DRAIN_MS = 2000,
};

struct Server {
    Agent *agent;
    ClientLimits crowd;
    HttpDaemon streams;
    GQueue feeds;
    Consoles consoles;
    GHashTable *owed; /* The connections that wait for an answer, or have yet to ask. */
    gboolean draining;
};

typedef struct {
    ClientQuota *ticket;
    GString *body;
    size_t received;
    GError *blocker;  /* Of its body, which is read to the end all the same. */
    UploadPipe *feed; /* For an upload, whose answer is ready before its body has come. */
    Response answer;
} Incoming;

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void on_upgrade(void *data, struct MHD_Connection *connection, void *state,
                       const char *early, size_t early_length, MHD_socket fd,
                       struct MHD_UpgradeResponseHandle *handle)
{
    Server *server = data;
    const Response *wish = &((Incoming *)state)->answer;
    g_hash_table_remove(server->owed, connection);
    consoles_attach(&server->consoles, wish->console_of, wish->takes_over,
                    console_client_new(handle, fd, early, early_length, server->streams.pump));
}

static enum MHD_Result send_upgrade(Server *server, struct MHD_Connection *connection)
{
    struct MHD_Response *reply = MHD_create_response_for_upgrade(on_upgrade, server);
    MHD_add_response_header(reply, "Upgrade", CONSOLE_PROTOCOL);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_SWITCHING_PROTOCOLS, reply);
    MHD_destroy_response(reply);
    return result;
}

static enum MHD_Result add_parameter(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *key, const char *value)
{
    Request *request = data;
    const char *earlier = g_hash_table_lookup(request->query, key), *text = value ? value : "";
    if (earlier && !g_str_equal(earlier, text))
        request->ambiguous = key;
    else if (*key || *text)
        g_hash_table_insert(request->query, (gpointer)key, (gpointer)text);
    return MHD_YES;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static gboolean check_request(const Incoming *incoming, const char *method, GError **error)
{
    if (!routes_authorize(incoming->ticket->access, method, error))
        return FALSE;
    if (incoming->blocker)
        g_propagate_error(error, g_error_copy(incoming->blocker));
    return !incoming->blocker;
}

static void check_size(Incoming *incoming, guint64 bytes)
{
    if (bytes > JSON_MAX_BYTES && !incoming->blocker)
        fail(&incoming->blocker, ERROR_TOO_LARGE,
             "the request is larger than 3 MiB; send less at once");
}

/* A write has had its effect by now, so only the answer to a read can be withheld. */
static gboolean make_room_for(ClientQuota *ticket, const char *method, Response *response,
                              GError **error)
{
    response_print(response);
    if (response->is_endless)
        return client_quota_take_stream(ticket, error);
    return !response->bytes || !g_str_equal(method, "GET") ||
           client_quota_take_bytes(ticket, g_bytes_get_size(response->bytes), error);
}

static gboolean ask_routes(Server *server, struct MHD_Connection *connection, const char *path,
                           const char *method, Incoming *incoming, Problems *problems,
                           GError **error)
{
    const char *length = header(connection, "Content-Length");
    g_autoptr(GHashTable) query = g_hash_table_new(g_str_hash, g_str_equal);
    Request request = {
        incoming->ticket->access,
        method,
        path,
        header(connection, "Content-Type"),
        header(connection, "Accept"),
        query,
        incoming->body,
        length ? g_ascii_strtoll(length, NULL, 10) : -1,
        header(connection, "Upgrade"),
    };
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request);
    return check_request(incoming, method, error) &&
           routes_handle(server->agent, &request, &incoming->answer, problems, error) &&
           make_room_for(incoming->ticket, method, &incoming->answer, error);
}

static gboolean begin_request(Server *server, struct MHD_Connection *connection, const char *path,
                              const char *method, Incoming *incoming, GError **error)
{
    const char *length = header(connection, "Content-Length");
    if (routes_is_upload(method, path)) {
        if (ask_routes(server, connection, path, method, incoming, NULL, error))
            incoming->feed = upload_pipe_new(&server->feeds, connection, incoming->answer.upload_fd,
                                             server->streams.pump);
        return incoming->feed != NULL;
    }
    /* A client that has not asked first is writing by now, and would miss an early answer. */
    gboolean listens = header(connection, "Expect") != NULL;
    check_size(incoming, length ? g_ascii_strtoull(length, NULL, 10) : 0);
    return !listens || check_request(incoming, method, error);
}

static enum MHD_Result send_answer(Server *server, struct MHD_Connection *connection,
                                   Incoming *incoming, const Problems *problems,
                                   const GError *error)
{
    if (error) {
        response_clear(&incoming->answer);
        incoming->answer = response_of_error(error, problems);
    }
    return incoming->answer.console_of ? send_upgrade(server, connection)
                                       : reply_send(&server->streams, connection, &incoming->answer,
                                                    problems, server->draining);
}

static enum MHD_Result answer(Server *server, struct MHD_Connection *connection, const char *path,
                              const char *method, Incoming *incoming)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Problems) problems = problems_new();
    gint64 start_us = g_get_monotonic_time();
    if (!incoming->feed)
        ask_routes(server, connection, path, method, incoming, problems, &error);
    g_clear_pointer(&incoming->feed, upload_pipe_free);
    metrics_count_request(server->agent->metrics, method,
                          error ? failure_http_status(error) : incoming->answer.status,
                          g_get_monotonic_time() - start_us);
    return send_answer(server, connection, incoming, problems, error);
}

static void take_body(Incoming *incoming, const char *bytes, size_t length)
{
    incoming->received += length;
    check_size(incoming, incoming->received);
    if (!incoming->blocker && incoming->ticket->access == ACCESS_WRITE &&
        client_quota_take_bytes(incoming->ticket, length, &incoming->blocker))
        g_string_append_len(incoming->body, bytes, (gssize)length);
    /* The others that are under way must be able to end. */
    if (incoming->blocker && incoming->body->len) {
        g_string_free(incoming->body, TRUE);
        incoming->body = g_string_new(NULL);
        client_quota_end_request(incoming->ticket);
    }
}

/* libmicrohttpd calls this for the headers, for each piece of the body, and once more at its end.
 */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *bytes, size_t *length, void **state)
{
    Server *server = data;
    ClientQuota *ticket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Incoming *incoming = *state;
    if (!ticket)
        return MHD_NO;
    if (!incoming) {
        g_autoptr(GError) error = NULL;
        *state = incoming = g_new(Incoming, 1);
        *incoming = (Incoming){ ticket, g_string_new(NULL) };
        g_hash_table_add(server->owed, connection);
        return begin_request(server, connection, path, method, incoming, &error)
                   ? MHD_YES
                   : send_answer(server, connection, incoming, NULL, error);
    }
    if (*length == 0)
        return answer(server, connection, path, method, incoming);
    if (incoming->feed)
        return upload_pipe_write(incoming->feed, bytes, length) ? MHD_YES : MHD_NO;

    take_body(incoming, bytes, *length);
    *length = 0;
    return incoming->received > MAX_DISCARDED_BYTES ? MHD_NO : MHD_YES;
}

static void on_request_end(void *data, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    Server *server = data;
    g_hash_table_remove(server->owed, connection);
    Incoming *incoming = g_steal_pointer(state);
    if (!incoming)
        return;
    client_quota_end_request(incoming->ticket);
    g_string_free(incoming->body, TRUE);
    g_clear_error(&incoming->blocker);
    g_clear_pointer(&incoming->feed, upload_pipe_free);
    response_clear(&incoming->answer);
    g_free(incoming);
}

static ClientQuota *welcome(Server *server, struct MHD_Connection *connection)
{
    g_autoptr(GError) error = NULL;
    ClientQuota *ticket =
        client_limits_admit(&server->crowd, access_of_peer(socket_of(connection)), &error);
    if (ticket)
        g_hash_table_add(server->owed, connection);
    else
        reply_reject_connection(socket_of(connection), error);
    return ticket;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **ticket,
                          enum MHD_ConnectionNotificationCode code)
{
    Server *server = data;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *ticket = welcome(server, connection);
        return;
    }
    g_clear_pointer((ClientQuota **)ticket, client_quota_free);
    g_hash_table_remove(server->owed, connection);
    /* At its limit libmicrohttpd stops accepting, until the run after a close. */
    timer_set(server->streams.pump, 0);
}

/* A NUL would cut a name short, and make it another object's. */
static size_t unescape(void *data G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                       char *text)
{
    size_t length = MHD_http_unescape(text);
    for (char *nul; (nul = memchr(text, '\0', length));)
        *nul = '?';
    return length;
}

Server *server_start(Agent *agent, GError **error)
{
    int listener = listener_open(agent->config->socket, error);
    if (listener < 0)
        return NULL;
    g_autofree Server *server = g_new0(Server, 1);
    server->agent = server->consoles.agent = agent;
    // clang-format off
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_ALLOW_UPGRADE, 0, NULL, NULL,
        on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, client_limits_max_connections() + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_END);
    // clang-format on
    if (!daemon) {
        fail_errno(error, "cannot serve HTTP on %s", agent->config->socket);
        return NULL;
    }
    server->owed = g_hash_table_new(NULL, NULL);
    http_daemon_start(&server->streams, daemon);
    return g_steal_pointer(&server);
}

static gboolean give_up(gpointer timer)
{
    *(guint *)timer = 0;
    return G_SOURCE_REMOVE;
}

void server_drain(Server *server)
{
    server->draining = TRUE;
    close(MHD_quiesce_daemon(server->streams.daemon));
    guint timer = g_timeout_add(DRAIN_MS, give_up, &timer);
    while (timer && (g_hash_table_size(server->owed) || server->consoles.sessions.length)) {
        consoles_end_all(&server->consoles);
        http_daemon_end_streams(&server->streams);
        g_main_context_iteration(NULL, TRUE);
    }
    g_clear_handle_id(&timer, g_source_remove);
}

void server_stop(Server *server)
{
    upload_pipes_resume(&server->feeds);
    consoles_abandon(&server->consoles);
    http_daemon_stop(&server->streams);
    g_hash_table_unref(server->owed);
    listener_remove(server->agent->config->socket);
    g_free(server);
}

Timer *server_pump(const Server *server)
{
    return server->streams.pump;
}
