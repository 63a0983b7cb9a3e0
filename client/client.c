#include "client/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "api/failure.h"
#include "base/error.h"

enum {
    MAX_HEAD_BYTES = 64 * 1024,
};

struct Client {
    CURL *curl;
    Endpoint *endpoint;
    gint64 timeout_ms;
    void (*tick)(gpointer data);
    gpointer tick_data;
    gboolean is_aborted;
};

typedef struct {
    Client *client;
    GString *received;
    WatchHandler handler;
    LogHandler log_handler;
    char *log_position;
    FILE *file;
    gint64 file_bytes;
    UploadListener listener;
    gpointer data;
    gboolean ended;
    json_t *failure;
} Exchange;

Client *client_new_at(Endpoint *endpoint)
{
    Client *client = g_new(Client, 1);
    *client = (Client){ curl_easy_init(), g_rc_box_acquire(endpoint), CLIENT_TIMEOUT_MS };
    return client;
}

Client *client_new(const char *socket_path)
{
    g_autoptr(Endpoint) endpoint = endpoint_of_socket(socket_path);
    return client_new_at(endpoint);
}

void client_free(Client *client)
{
    curl_easy_cleanup(client->curl);
    endpoint_unref(client->endpoint);
    g_free(client);
}

void client_set_timeout(Client *client, gint64 timeout_ms)
{
    client->timeout_ms = timeout_ms;
}

void client_set_ticker(Client *client, void (*tick)(gpointer data), gpointer data)
{
    client->tick = tick;
    client->tick_data = data;
}

void client_abort(Client *client)
{
    client->is_aborted = TRUE;
}

static void exchange_clear(Exchange *exchange)
{
    if (exchange->received)
        g_string_free(exchange->received, TRUE);
    json_decref(exchange->failure);
    g_free(exchange->log_position);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exchange, exchange_clear)

static void handle_events(Exchange *exchange)
{
    GString *received = exchange->received;
    for (const char *end; !exchange->ended && (end = strchr(received->str, '\n'));) {
        gssize length = end - received->str + 1;
        g_autoptr(json_t) event = json_loadb(received->str, (size_t)length, 0, NULL);
        g_string_erase(received, 0, length);
        const char *type = json_text_at(event, "type");
        if (!type || g_str_equal(type, "ERROR"))
            exchange->failure = json_incref(type ? json_at(event, "object") : event);
        exchange->ended = !type || exchange->failure ||
                          exchange->handler(type, json_at(event, "object"), exchange->data);
    }
}

static size_t receive(char *bytes, size_t size, size_t count, void *data)
{
    Exchange *exchange = data;
    if (exchange->log_position)
        exchange->ended =
            exchange->log_handler(exchange->log_position, bytes, size * count, exchange->data);
    else
        g_string_append_len(exchange->received, bytes, (gssize)(size * count));
    if (exchange->handler)
        handle_events(exchange);
    return exchange->ended ? 0 : size * count;
}

static size_t receive_log_header(char *line, size_t size, size_t count, void *data)
{
    Exchange *exchange = data;
    g_autofree char *text = g_strchomp(g_strndup(line, size * count));
    if (!exchange->log_position && g_str_has_prefix(text, LOG_POSITION_HEADER ": ")) {
        exchange->log_position = g_strdup(strchr(text, ' ') + 1);
        exchange->log_handler(exchange->log_position, "", 0, exchange->data);
    }
    return size * count;
}

static int on_progress(void *data, curl_off_t to_receive G_GNUC_UNUSED,
                       curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                       curl_off_t sent)
{
    Exchange *exchange = data;
    if (exchange->listener)
        exchange->listener(sent, exchange->data);
    if (exchange->client->tick)
        exchange->client->tick(exchange->client->tick_data);
    return exchange->client->is_aborted;
}

static void set_upload(CURL *curl, Exchange *exchange)
{
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, exchange->file);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)exchange->file_bytes);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, 0L);
}

/* Parses Warning headers of the form: 299 - "field: message" */
static void collect_warnings(CURL *curl, Problems *problems)
{
    struct curl_header *header;
    for (size_t i = 0; curl_easy_header(curl, "Warning", i, CURLH_HEADER, -1, &header) == 0; i++) {
        const char *quoted = strchr(header->value, '"');
        g_autoptr(json_t) text = json_loads(quoted, JSON_DECODE_ANY, NULL);
        g_auto(GStrv) parts = text ? g_strsplit(json_string_value(text), ": ", 2) : NULL;
        if (parts && g_strv_length(parts) == 2)
            problems_add(problems, SEVERITY_WARNING, parts[0], "%s", parts[1]);
    }
}

/* Prepares the handle for `path`, and resets the options of the previous call. */
static CURL *prepare_handle(Client *client, const char *path)
{
    CURL *curl = client->curl;
    endpoint_configure(client->endpoint, curl, path);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)client->timeout_ms);
    return curl;
}

static gboolean perform(Client *client, const char *method, const char *path, const json_t *body,
                        Exchange *exchange, Problems *problems, GError **error)
{
    g_autofree char *text = body ? json_print(body) : NULL;
    struct curl_slist *headers = curl_slist_append(
        NULL, exchange->file                 ? "Content-Type: application/octet-stream"
              : g_str_equal(method, "PATCH") ? "Content-Type: application/merge-patch+json"
                                             : "Content-Type: application/json");
    CURL *curl = prepare_handle(client, path);
    client->is_aborted = FALSE;
    exchange->client = client;
    exchange->received = g_string_new(NULL);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    if (exchange->log_handler) {
        curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive_log_header);
        curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    }
    if (text)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, text);
    if (exchange->file)
        set_upload(curl, exchange);
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    if (code != CURLE_OK && !exchange->ended)
        return endpoint_fail(client->endpoint, curl, code, error);

    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (problems)
        collect_warnings(curl, problems);
    if (status >= 400 && !exchange->failure)
        exchange->failure = json_loadb(exchange->received->str, exchange->received->len, 0, NULL);
    return (status < 400 && !exchange->failure) ||
           failure_to_error(exchange->failure, problems, error);
}

json_t *client_call(Client *client, const char *method, const char *path, const json_t *body,
                    Problems *problems, GError **error)
{
    g_auto(Exchange) exchange = { 0 };
    if (!perform(client, method, path, body, &exchange, problems, error))
        return NULL;
    json_t *response = json_loadb(exchange.received->str, exchange.received->len, 0, NULL);
    if (!response)
        fail(error, ERROR_FAILED, "the response from %s is not JSON", client->endpoint->address);
    return response;
}

json_t *client_get(Client *client, const char *path, GError **error)
{
    return client_call(client, "GET", path, NULL, NULL, error);
}

GString *client_get_bytes(Client *client, const char *path, GError **error)
{
    g_auto(Exchange) exchange = { 0 };
    if (!perform(client, "GET", path, NULL, &exchange, NULL, error))
        return NULL;
    return g_steal_pointer(&exchange.received);
}

gboolean client_upload(Client *client, const char *path, FILE *file, gint64 bytes,
                       UploadListener listener, gpointer data, GError **error)
{
    g_auto(Exchange) exchange = {
        .file = file, .file_bytes = bytes, .listener = listener, .data = data
    };
    return perform(client, "PUT", path, NULL, &exchange, NULL, error);
}

gboolean client_watch(Client *client, const char *path, WatchHandler handler, gpointer data,
                      GError **error)
{
    g_auto(Exchange) exchange = { .handler = handler, .data = data };
    return perform(client, "GET", path, NULL, &exchange, NULL, error) &&
           (exchange.ended || fail(error, ERROR_EXPIRED, "the agent ended the watch"));
}

gboolean client_can_retry_watch(const GError *error)
{
    return error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_EXPIRED) ||
           error_is(error, ERROR_TOO_MANY);
}

gboolean client_read_log(Client *client, const char *path, LogHandler handler, gpointer data,
                         GError **error)
{
    g_auto(Exchange) exchange = { .log_handler = handler, .data = data };
    return perform(client, "GET", path, NULL, &exchange, NULL, error);
}

/* Reads up to and including `end`, one byte at a time so that nothing after it is consumed. */
static char *read_until(const Client *client, int fd, const char *end)
{
    int timeout_ms = client->timeout_ms ? (int)client->timeout_ms : -1;
    g_autoptr(GString) text = g_string_new(NULL);
    for (char byte; !g_str_has_suffix(text->str, end); g_string_append_c(text, byte))
        if (text->len > MAX_HEAD_BYTES ||
            poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms) != 1 || read(fd, &byte, 1) != 1)
            return NULL;
    return g_strdup(text->str);
}

/* libcurl can upgrade only to WebSocket, so it is used only to connect. */
int client_upgrade(Client *client, const char *path, const char *protocol, GError **error)
{
    CURL *curl = prepare_handle(client, path);
    curl_socket_t connected = -1;
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &connected);
    g_autofree char *request = g_strdup_printf(
        "GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", path,
        protocol);
    g_autofree char *head =
        code == CURLE_OK && send(connected, request, strlen(request), MSG_NOSIGNAL) > 0
            ? read_until(client, connected, "\r\n\r\n")
            : NULL;
    if (!head) {
        endpoint_fail(client->endpoint, curl, code == CURLE_OK ? CURLE_GOT_NOTHING : code, error);
        return -1;
    }
    if (g_str_has_prefix(head, "HTTP/1.1 101 "))
        return connected;
    g_autofree char *body = read_until(client, connected, "\n");
    g_autoptr(json_t) failure = json_loads(body, 0, NULL);
    failure_to_error(failure, NULL, error);
    return -1;
}
