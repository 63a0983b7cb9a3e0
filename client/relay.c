#include "client/relay.h"

#include <gio/gunixsocketaddress.h>
#include <gnutls/gnutls.h>

#include "api/failure.h"

#define LINE_END "\r\n"

enum {
    MAX_HEAD_BYTES = 32 * 1024,
    HEAD_TIMEOUT_US = 20 * G_USEC_PER_SEC,
};

static void send_error(Tls *tls, int status, const char *reason, const char *message)
{
    g_autoptr(json_t) failure = failure_new(status, reason, message);
    g_autofree char *body = json_print(failure);
    g_autofree char *response =
        g_strdup_printf("HTTP/1.1 %d %s" LINE_END "%sContent-Type: application/json" LINE_END
                        "Content-Length: %zu" LINE_END "Connection: close" LINE_END LINE_END "%s\n",
                        status, reason, status == 401 ? "WWW-Authenticate: Bearer" LINE_END : "",
                        strlen(body) + 1, body);
    tls_write(tls, response, strlen(response));
}

/* Returns the length of the request line and headers, or 0 on failure. `received` may hold more. */
static gsize read_head(Tls *tls, GString *received)
{
    for (;;) {
        const char *end = g_strstr_len(received->str, MIN((gssize)received->len, MAX_HEAD_BYTES),
                                       LINE_END LINE_END);
        if (end)
            return (gsize)(end - received->str);
        if (received->len >= MAX_HEAD_BYTES) {
            send_error(tls, 431, "BadRequest", "the request's headers are larger than 32 KiB");
            return 0;
        }
        char record[TLS_RECORD_BYTES];
        gssize length = tls_read(tls, record);
        if (length < 0)
            return 0;
        g_string_append_len(received, record, length);
    }
}

static gboolean has_token(char *value, const char *token)
{
    static const char scheme[] = "Bearer ";
    g_strstrip(value);
    if (g_ascii_strncasecmp(value, scheme, strlen(scheme)) != 0)
        return FALSE;
    const char *given = g_strchug(value + strlen(scheme));
    return strlen(given) == strlen(token) && gnutls_memcmp(given, token, strlen(token)) == 0;
}

/* Returns the request to forward to the agent, or sends an error response and returns NULL. */
static GString *authorize(Tls *tls, const GString *received, gsize head_length, const char *token)
{
    static const char header[] = "Authorization:", impersonation[] = "Impersonate-";
    g_autofree char *head = g_strndup(received->str, head_length);
    g_auto(GStrv) lines = g_strsplit(head, LINE_END, -1);
    g_autoptr(GString) request = g_string_new(lines[0]);
    g_string_append(request, LINE_END "Connection: close");
    gboolean is_authenticated = FALSE, impersonates = FALSE;
    for (char **line = lines + 1; *line; line++) {
        impersonates |= g_ascii_strncasecmp(*line, impersonation, strlen(impersonation)) == 0;
        if (g_ascii_strncasecmp(*line, header, strlen(header)) == 0)
            is_authenticated = has_token(*line + strlen(header), token);
        else
            g_string_append_printf(request, LINE_END "%s", *line);
    }
    g_string_append_len(request, received->str + head_length,
                        (gssize)(received->len - head_length));
    if (!is_authenticated)
        send_error(tls, 401, "Unauthorized",
                   "send the token from the kubeconfig that this `dvpnode proxy` wrote, as "
                   "Authorization: Bearer TOKEN");
    else if (impersonates)
        send_error(tls, 403, "Forbidden",
                   "every request has the rights of whoever runs `dvpnode proxy`; leave out --as");
    return is_authenticated && !impersonates ? g_steal_pointer(&request) : NULL;
}

static GSocket *connect_to_agent(const Relay *relay, GError **error)
{
    g_autoptr(GSocketAddress) address = g_unix_socket_address_new(relay->agent_socket);
    g_autoptr(GSocket) agent =
        g_socket_new(G_SOCKET_FAMILY_UNIX, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_DEFAULT, error);
    return agent && g_socket_connect(agent, address, relay->stop, error) ? g_steal_pointer(&agent)
                                                                         : NULL;
}

/* `unsent` holds the bytes not yet written to the agent. The client is read only when it is empty.
 * The agent is always read, because it may respond before it has read the whole request. */
static void relay_bytes(Tls *tls, GSocket *client, GSocket *agent, GString *unsent, int stop_fd)
{
    for (char buffer[TLS_RECORD_BYTES];;) {
        GPollFD fds[] = {
            { g_socket_get_fd(client), unsent->len ? 0 : G_IO_IN },
            { g_socket_get_fd(agent), G_IO_IN | (unsent->len ? G_IO_OUT : 0) },
            { stop_fd, G_IO_IN },
        };
        if ((g_poll(fds, G_N_ELEMENTS(fds), -1) < 0 && errno != EINTR) || fds[2].revents)
            return;
        if (fds[1].revents & ~G_IO_OUT) {
            gssize length = g_socket_receive(agent, buffer, sizeof buffer, NULL, NULL);
            if (length <= 0 || !tls_write(tls, buffer, (gsize)length))
                return;
        }
        if (fds[1].revents & G_IO_OUT) {
            gssize length =
                g_socket_send_with_blocking(agent, unsent->str, unsent->len, FALSE, NULL, NULL);
            g_string_erase(unsent, 0, MAX(length, 0));
        }
        if (fds[0].revents) {
            gssize length = tls_read(tls, buffer);
            if (length < 0)
                return;
            g_string_append_len(unsent, buffer, length);
        }
    }
}

void relay_serve(const Relay *relay, GSocket *client)
{
    g_autoptr(Tls) tls =
        tls_accept(relay->identity, client, g_get_monotonic_time() + HEAD_TIMEOUT_US, relay->stop);
    g_autoptr(GString) received = g_string_new(NULL);
    gsize head_length = tls ? read_head(tls, received) : 0;
    if (!head_length)
        return;
    g_autoptr(GString) request = authorize(tls, received, head_length, relay->token);
    if (!request)
        return;

    g_autoptr(GError) error = NULL;
    g_autoptr(GSocket) agent = connect_to_agent(relay, &error);
    if (!agent) {
        g_autofree char *message =
            g_strdup_printf("no answer from the agent at %s: %s. See: dvpnode inspect",
                            relay->agent_socket, error->message);
        send_error(tls, 503, "ServiceUnavailable", message);
        return;
    }
    tls_clear_deadline(tls);
    relay_bytes(tls, client, agent, request, g_cancellable_get_fd(relay->stop));
    g_cancellable_release_fd(relay->stop);
}
