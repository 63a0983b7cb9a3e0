#include "agent/server.h"

#include "agent/console.h"
#include "agent/feed.h"
#include "agent/listener.h"
#include "agent/metrics.h"
#include "agent/routes.h"
#include "agent/stream.h"
#include "api/client.h"
#include "api/console.h"
#include "api/failure.h"
#include "base/error.h"

enum {
    MOST_CONNECTIONS = 512,
    IDLE_TIMEOUT_S = 60,
    /* A body past the limit is read this far, so that its sender gets an answer, and then cut off.
     */
    MOST_DISCARDED_BYTES = 64 * 1024 * 1024,
    /* Headers share 32 KiB with the request's own. */
    MOST_WARNINGS = 16,
    DRAIN_MS = 2000,
};

struct Server {
    Agent *agent;
    Streams streams;
    GQueue feeds;
    Consoles consoles;
    GHashTable *owed; /* The connections that wait for an answer, or have yet to ask. */
    gboolean draining;
};

typedef struct {
    Access access;
    GString *body;
    size_t received;
    gboolean too_large;
    Feed *feed;      /* For an upload, with the answer to send at its end. */
    Response answer; /* Also for a console, until the connection has been upgraded. */
} Incoming;

static void add_warnings(struct MHD_Response *reply, const Problems *problems)
{
    for (guint i = 0, count = 0; i < problems->items->len && count < MOST_WARNINGS; i++) {
        const Problem *problem = problems->items->pdata[i];
        if (problem->severity != SEVERITY_WARNING)
            continue;
        /* JSON's quoting keeps line breaks and all but ASCII out of the header. */
        g_autoptr(json_t) text = json_sprintf("%s: %s", problem->field, problem->message);
        g_autofree char *quoted = json_dumps(text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        g_autofree char *value = g_strconcat("299 - ", quoted, NULL);
        MHD_add_response_header(reply, "Warning", value);
        count++;
    }
}

static struct MHD_Response *reply_with_json(json_t *json)
{
    g_autofree char *text = json_print(json);
    char *line = g_strconcat(text, "\n", NULL);
    json_decref(json);
    return MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_FREE);
}

static struct MHD_Response *reply_with_bytes(GBytes *bytes)
{
    gsize length = 0;
    gpointer data = g_bytes_unref_to_data(bytes, &length);
    return MHD_create_response_from_buffer(length, data, MHD_RESPMEM_MUST_FREE);
}

static void on_upgrade(void *data, struct MHD_Connection *connection, void *state,
                       const char *early, size_t early_length, MHD_socket fd,
                       struct MHD_UpgradeResponseHandle *handle)
{
    Server *server = data;
    const Response *wish = &((Incoming *)state)->answer;
    g_hash_table_remove(server->owed, connection);
    consoles_attach(&server->consoles, wish->console_of, wish->takes_over,
                    peer_new(handle, fd, early, early_length, server->streams.pump));
}

static enum MHD_Result send_upgrade(Server *server, struct MHD_Connection *connection)
{
    struct MHD_Response *reply = MHD_create_response_for_upgrade(on_upgrade, server);
    MHD_add_response_header(reply, "Upgrade", CONSOLE_PROTOCOL);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_SWITCHING_PROTOCOLS, reply);
    MHD_destroy_response(reply);
    return result;
}

static enum MHD_Result send_response(Server *server, struct MHD_Connection *connection,
                                     const Response *response, const Problems *problems)
{
    struct MHD_Response *reply =
        response->flow.type
            ? streams_open(&server->streams, connection, response->flow, response->timeout_s)
        : response->bytes ? reply_with_bytes(response->bytes)
                          : reply_with_json(response->json);
    MHD_add_response_header(reply, "Content-Type",
                            response->content_type ? response->content_type : "application/json");
    if (response->log_position)
        MHD_add_response_header(reply, LOG_POSITION_HEADER, response->log_position);
    g_free(response->log_position);
    if (server->draining)
        MHD_add_response_header(reply, "Connection", "close");
    if (problems)
        add_warnings(reply, problems);
    enum MHD_Result result = MHD_queue_response(connection, response->status, reply);
    MHD_destroy_response(reply);
    return result;
}

static Response describe_error(const GError *error, const Problems *problems)
{
    json_t *failure = failure_from_error(error, problems);
    Response response = { (unsigned)json_integer_at(failure, "code"), failure };
    if (response.status >= 500)
        g_warning("%s", error->message);
    return response;
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *key, const char *value)
{
    g_hash_table_insert(query, (gpointer)key, (gpointer)value);
    return MHD_YES;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static gboolean check_request(const Incoming *incoming, const char *method, GError **error)
{
    return routes_authorize(incoming->access, method, error) &&
           (!incoming->too_large ||
            fail(error, ERROR_TOO_LARGE, "the request is larger than 3 MiB; send less at once"));
}

static gboolean ask_routes(Server *server, struct MHD_Connection *connection, const char *path,
                           const char *method, const Incoming *incoming, Response *response,
                           Problems *problems, GError **error)
{
    const char *length = header(connection, "Content-Length");
    g_autoptr(GHashTable) query = g_hash_table_new(g_str_hash, g_str_equal);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, query);
    Request request = {
        incoming->access,
        method,
        path,
        header(connection, "Content-Type"),
        header(connection, "Accept"),
        query,
        incoming->body,
        length ? g_ascii_strtoll(length, NULL, 10) : -1,
        header(connection, "Upgrade"),
    };
    return check_request(incoming, method, error) &&
           routes_answer(server->agent, &request, response, problems, error);
}

static gboolean begin_request(Server *server, struct MHD_Connection *connection, const char *path,
                              const char *method, Incoming *incoming, GError **error)
{
    const char *length = header(connection, "Content-Length");
    incoming->body = g_string_new(NULL);
    incoming->access = access_of_peer(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if (routes_is_upload(method, path)) {
        if (ask_routes(server, connection, path, method, incoming, &incoming->answer, NULL, error))
            incoming->feed = feed_new(&server->feeds, connection, incoming->answer.upload_fd,
                                      server->streams.pump);
        return incoming->feed != NULL;
    }
    /* A client that has not asked first is writing by now, and would miss an early answer. */
    gboolean listens = header(connection, "Expect") != NULL;
    incoming->too_large = length && g_ascii_strtoull(length, NULL, 10) > JSON_MAX_BYTES;
    return !listens || check_request(incoming, method, error);
}

static enum MHD_Result answer(Server *server, struct MHD_Connection *connection, const char *path,
                              const char *method, Incoming *incoming)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Problems) problems = problems_new();
    Response response = incoming->answer;
    incoming->answer.json = NULL;
    g_clear_pointer(&incoming->feed, feed_free);
    gint64 start_us = g_get_monotonic_time();
    if (!response.json &&
        !ask_routes(server, connection, path, method, incoming, &response, problems, &error))
        response = describe_error(error, problems);
    metrics_count_request(server->agent->metrics, method, response.status,
                          g_get_monotonic_time() - start_us);
    if (!response.console_of)
        return send_response(server, connection, &response, problems);
    incoming->answer = response;
    return send_upgrade(server, connection);
}

/* libmicrohttpd calls this for the headers, for each piece of the body, and once more at its end.
 */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *bytes, size_t *length, void **state)
{
    Server *server = data;
    Incoming *incoming = *state;
    if (!incoming) {
        g_autoptr(GError) error = NULL;
        *state = incoming = g_new0(Incoming, 1);
        g_hash_table_add(server->owed, connection);
        if (begin_request(server, connection, path, method, incoming, &error))
            return MHD_YES;
        Response refusal = describe_error(error, NULL);
        return send_response(server, connection, &refusal, NULL);
    }
    if (*length == 0)
        return answer(server, connection, path, method, incoming);
    if (incoming->feed)
        return feed_write(incoming->feed, bytes, length) ? MHD_YES : MHD_NO;

    incoming->received += *length;
    incoming->too_large |= incoming->received > JSON_MAX_BYTES;
    if (!incoming->too_large && incoming->access == ACCESS_WRITE)
        g_string_append_len(incoming->body, bytes, (gssize)*length);
    *length = 0;
    return incoming->received > MOST_DISCARDED_BYTES ? MHD_NO : MHD_YES;
}

static void on_request_end(void *data, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    Server *server = data;
    g_hash_table_remove(server->owed, connection);
    Incoming *incoming = g_steal_pointer(state);
    if (!incoming)
        return;
    g_string_free(incoming->body, TRUE);
    g_clear_pointer(&incoming->feed, feed_free);
    json_decref(incoming->answer.json);
    json_decref(incoming->answer.console_of);
    g_free(incoming);
}

static void on_connection(void *data, struct MHD_Connection *connection, void **state G_GNUC_UNUSED,
                          enum MHD_ConnectionNotificationCode code)
{
    Server *server = data;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        g_hash_table_add(server->owed, connection);
        return;
    }
    g_hash_table_remove(server->owed, connection);
    /* At its limit libmicrohttpd stops accepting, until the run after a close. */
    alarm_set(server->streams.pump, 0);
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
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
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
    streams_start(&server->streams, daemon);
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
        streams_end_all(&server->streams);
        g_main_context_iteration(NULL, TRUE);
    }
    g_clear_handle_id(&timer, g_source_remove);
}

void server_stop(Server *server)
{
    feeds_resume(&server->feeds);
    consoles_abandon(&server->consoles);
    streams_stop(&server->streams);
    g_hash_table_unref(server->owed);
    listener_remove(server->agent->config->socket);
    g_free(server);
}

void server_notify_watchers(Server *server)
{
    alarm_set(server->streams.pump, 0);
}
