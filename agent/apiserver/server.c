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
    /* For connections that are being rejected. */
    SPARE_CONNECTIONS = 32,
    IDLE_TIMEOUT_S = 60,
    /* An oversized body is read up to this limit, so that its client gets the error response. */
    MAX_DISCARDED_BYTES = 64 * 1024 * 1024,
    DRAIN_MS = 2000,
};

struct Server {
    const ApiBackend *backend;
    ClientLimits limits;
    HttpDaemon http;
    GQueue uploads;
    Consoles consoles;
    GHashTable *pending; /* Connections that await a response or have sent no request yet. */
    gboolean draining;
};

typedef struct {
    ClientQuota *quota;
    GString *body;
    size_t received;
    GError *body_error; /* Why the body is rejected. It is still read to the end. */
    UploadPipe *upload; /* Set for an upload, whose response is ready before its body arrives. */
    Response response;
} RequestState;

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void on_upgrade(void *data, struct MHD_Connection *connection, void *state,
                       const char *early, size_t early_length, MHD_socket fd,
                       struct MHD_UpgradeResponseHandle *handle)
{
    Server *server = data;
    const Response *response = &((RequestState *)state)->response;
    g_hash_table_remove(server->pending, connection);
    consoles_attach(&server->consoles, response->console_vm, response->force_console,
                    console_client_new(handle, fd, early, early_length, server->http.pump));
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

static gboolean check_request(const RequestState *incoming, const char *method, GError **error)
{
    if (!routes_authorize(incoming->quota->access, method, error))
        return FALSE;
    if (incoming->body_error)
        g_propagate_error(error, g_error_copy(incoming->body_error));
    return !incoming->body_error;
}

static void check_size(RequestState *incoming, guint64 bytes)
{
    if (bytes > JSON_MAX_BYTES && !incoming->body_error)
        fail(&incoming->body_error, ERROR_TOO_LARGE,
             "the request is larger than 3 MiB; send less at once");
}

/* Charges the response to the quota. A write has already taken effect, so only a read can fail. */
static gboolean reserve_quota(ClientQuota *quota, const char *method, Response *response,
                              GError **error)
{
    response_print(response);
    if (response->is_endless)
        return client_quota_take_stream(quota, error);
    return !response->bytes || !g_str_equal(method, "GET") ||
           client_quota_take_bytes(quota, g_bytes_get_size(response->bytes), error);
}

static gboolean dispatch_request(Server *server, struct MHD_Connection *connection,
                                 const char *path, const char *method, RequestState *incoming,
                                 Problems *problems, GError **error)
{
    const char *length = header(connection, "Content-Length");
    g_autoptr(GHashTable) query = g_hash_table_new(g_str_hash, g_str_equal);
    Request request = {
        incoming->quota->access,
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
           routes_handle(server->backend, &request, &incoming->response, problems, error) &&
           reserve_quota(incoming->quota, method, &incoming->response, error);
}

static gboolean begin_request(Server *server, struct MHD_Connection *connection, const char *path,
                              const char *method, RequestState *incoming, GError **error)
{
    const char *length = header(connection, "Content-Length");
    if (routes_is_upload(method, path)) {
        if (dispatch_request(server, connection, path, method, incoming, NULL, error))
            incoming->upload = upload_pipe_new(&server->uploads, connection,
                                               incoming->response.upload_fd, server->http.pump);
        return incoming->upload != NULL;
    }
    /* A client that sent no Expect header is already writing, and would miss an early response. */
    gboolean expects_continue = header(connection, "Expect") != NULL;
    check_size(incoming, length ? g_ascii_strtoull(length, NULL, 10) : 0);
    return !expects_continue || check_request(incoming, method, error);
}

static enum MHD_Result send_response(Server *server, struct MHD_Connection *connection,
                                     RequestState *incoming, const Problems *problems,
                                     const GError *error)
{
    if (error) {
        response_clear(&incoming->response);
        incoming->response = response_of_error(error, problems);
    }
    return incoming->response.console_vm
               ? send_upgrade(server, connection)
               : reply_send(&server->http, connection, &incoming->response, problems,
                            server->draining);
}

static enum MHD_Result finish_request(Server *server, struct MHD_Connection *connection,
                                      const char *path, const char *method, RequestState *incoming)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Problems) problems = problems_new();
    gint64 start_us = g_get_monotonic_time();
    if (!incoming->upload)
        dispatch_request(server, connection, path, method, incoming, problems, &error);
    g_clear_pointer(&incoming->upload, upload_pipe_free);
    metrics_count_request(server->backend->metrics, method,
                          error ? failure_http_status(error) : incoming->response.status,
                          g_get_monotonic_time() - start_us);
    return send_response(server, connection, incoming, problems, error);
}

static void append_body(RequestState *incoming, const char *bytes, size_t length)
{
    incoming->received += length;
    check_size(incoming, incoming->received);
    if (!incoming->body_error && incoming->quota->access == ACCESS_WRITE &&
        client_quota_take_bytes(incoming->quota, length, &incoming->body_error))
        g_string_append_len(incoming->body, bytes, (gssize)length);
    /* Release the buffered bytes, so that other requests in progress can finish. */
    if (incoming->body_error && incoming->body->len) {
        g_string_free(incoming->body, TRUE);
        incoming->body = g_string_new(NULL);
        client_quota_end_request(incoming->quota);
    }
}

/* libmicrohttpd calls this for the headers, for each piece of the body, and once at the end. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *bytes, size_t *length, void **state)
{
    Server *server = data;
    ClientQuota *quota =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    RequestState *incoming = *state;
    if (!quota)
        return MHD_NO;
    if (!incoming) {
        g_autoptr(GError) error = NULL;
        *state = incoming = g_new(RequestState, 1);
        *incoming = (RequestState){ quota, g_string_new(NULL) };
        g_hash_table_add(server->pending, connection);
        return begin_request(server, connection, path, method, incoming, &error)
                   ? MHD_YES
                   : send_response(server, connection, incoming, NULL, error);
    }
    if (*length == 0)
        return finish_request(server, connection, path, method, incoming);
    if (incoming->upload)
        return upload_pipe_write(incoming->upload, bytes, length) ? MHD_YES : MHD_NO;

    append_body(incoming, bytes, *length);
    *length = 0;
    return incoming->received > MAX_DISCARDED_BYTES ? MHD_NO : MHD_YES;
}

static void on_request_end(void *data, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    Server *server = data;
    g_hash_table_remove(server->pending, connection);
    RequestState *incoming = g_steal_pointer(state);
    if (!incoming)
        return;
    client_quota_end_request(incoming->quota);
    g_string_free(incoming->body, TRUE);
    g_clear_error(&incoming->body_error);
    g_clear_pointer(&incoming->upload, upload_pipe_free);
    response_clear(&incoming->response);
    g_free(incoming);
}

static ClientQuota *admit_connection(Server *server, struct MHD_Connection *connection)
{
    g_autoptr(GError) error = NULL;
    ClientQuota *quota =
        client_limits_admit(&server->limits, access_of_peer(socket_of(connection)), &error);
    if (quota)
        g_hash_table_add(server->pending, connection);
    else
        reply_reject_connection(socket_of(connection), error);
    return quota;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **quota,
                          enum MHD_ConnectionNotificationCode code)
{
    Server *server = data;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *quota = admit_connection(server, connection);
        return;
    }
    g_clear_pointer((ClientQuota **)quota, client_quota_free);
    g_hash_table_remove(server->pending, connection);
    /* A daemon at its connection limit must run once after a close to resume accepting. */
    timer_set(server->http.pump, 0);
}

/* Replaces NULs, which would truncate a name into that of another object. */
static size_t unescape(void *data G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                       char *text)
{
    size_t length = MHD_http_unescape(text);
    for (char *nul; (nul = memchr(text, '\0', length));)
        *nul = '?';
    return length;
}

Server *server_start(ApiBackend *backend, GError **error)
{
    Runtime *runtime = backend->runtime;
    int listener = listener_open(runtime->config->socket, error);
    if (listener < 0)
        return NULL;
    g_autofree Server *server = g_new0(Server, 1);
    server->backend = backend;
    server->consoles.runtime = runtime;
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
        fail_errno(error, "cannot serve HTTP on %s", runtime->config->socket);
        return NULL;
    }
    server->pending = g_hash_table_new(NULL, NULL);
    http_daemon_start(&server->http, daemon);
    backend->pump = server->http.pump;
    return g_steal_pointer(&server);
}

static gboolean on_drain_timeout(gpointer timer)
{
    *(guint *)timer = 0;
    return G_SOURCE_REMOVE;
}

void server_drain(Server *server)
{
    server->draining = TRUE;
    close(MHD_quiesce_daemon(server->http.daemon));
    guint timer = g_timeout_add(DRAIN_MS, on_drain_timeout, &timer);
    while (timer && (g_hash_table_size(server->pending) || server->consoles.sessions.length)) {
        consoles_end_all(&server->consoles);
        http_daemon_end_streams(&server->http);
        g_main_context_iteration(NULL, TRUE);
    }
    g_clear_handle_id(&timer, g_source_remove);
}

void server_stop(Server *server)
{
    upload_pipes_resume(&server->uploads);
    consoles_disconnect_all(&server->consoles);
    http_daemon_stop(&server->http);
    g_hash_table_unref(server->pending);
    listener_remove(server->backend->runtime->config->socket);
    g_free(server);
}
