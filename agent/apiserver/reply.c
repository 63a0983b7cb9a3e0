#include "agent/apiserver/reply.h"

#include "api/failure.h"
#include "client/client.h"

/* Kubernetes clients retry automatically after this many seconds. */
#define RETRY_AFTER "1"

enum {
    /* The response's headers share a 32 KiB buffer with the request's. */
    MAX_WARNINGS = 16,
};

Response response_of_error(const GError *error, const Problems *problems)
{
    json_t *failure = failure_from_error(error, problems);
    Response response = { (unsigned)json_integer_at(failure, "code"), failure };
    if (response.status >= MHD_HTTP_INTERNAL_SERVER_ERROR)
        g_warning("%s", error->message);
    return response;
}

void response_print(Response *response)
{
    if (!response->json)
        return;
    g_autofree char *text = json_print(response->json);
    char *line = g_strconcat(text, "\n", NULL);
    response->bytes = g_bytes_new_take(line, strlen(line));
    g_clear_pointer(&response->json, json_release);
}

void response_clear(Response *response)
{
    json_decref(response->json);
    object_unref(response->console_vm);
    g_clear_pointer(&response->bytes, g_bytes_unref);
    if (response->body_stream.ops)
        response->body_stream.ops->free(response->body_stream.data);
    g_free(response->log_position);
    *response = (Response){ 0 };
}

static void add_warnings(struct MHD_Response *reply, const Problems *problems)
{
    for (guint i = 0, count = 0; i < problems->items->len && count < MAX_WARNINGS; i++) {
        const Problem *problem = problems->items->pdata[i];
        if (problem->severity != SEVERITY_WARNING)
            continue;
        /* JSON escaping keeps line breaks and non-ASCII characters out of the header. */
        g_autoptr(json_t) text = json_sprintf("%s: %s", problem->field, problem->message);
        g_autofree char *quoted = json_dumps(text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        g_autofree char *value = g_strconcat("299 - ", quoted, NULL);
        MHD_add_response_header(reply, "Warning", value);
        count++;
    }
}

static struct MHD_Response *take_body(HttpDaemon *http, struct MHD_Connection *connection,
                                      Response *response)
{
    BodyStream body_stream = response->body_stream;
    response->body_stream = (BodyStream){ 0 };
    if (body_stream.ops)
        return http_daemon_open_stream(http, connection, body_stream, response->timeout_s);
    response_print(response);
    gsize length = 0;
    gpointer data = g_bytes_unref_to_data(g_steal_pointer(&response->bytes), &length);
    return MHD_create_response_from_buffer(length, data, MHD_RESPMEM_MUST_FREE);
}

enum MHD_Result reply_send(HttpDaemon *http, struct MHD_Connection *connection, Response *response,
                           const Problems *problems, gboolean close_connection)
{
    struct MHD_Response *reply = take_body(http, connection, response);
    MHD_add_response_header(reply, "Content-Type",
                            response->content_type ? response->content_type : "application/json");
    if (response->log_position)
        MHD_add_response_header(reply, LOG_POSITION_HEADER, response->log_position);
    if (response->status == MHD_HTTP_TOO_MANY_REQUESTS)
        MHD_add_response_header(reply, "Retry-After", RETRY_AFTER);
    if (close_connection)
        MHD_add_response_header(reply, "Connection", "close");
    if (problems)
        add_warnings(reply, problems);
    enum MHD_Result result = MHD_queue_response(connection, response->status, reply);
    MHD_destroy_response(reply);
    response_clear(response);
    return result;
}

void reply_reject_connection(int socket, const GError *error)
{
    g_autoptr(json_t) failure = failure_from_error(error, NULL);
    g_autofree char *body = json_print(failure);
    g_autofree char *text = g_strdup_printf(
        "HTTP/1.1 429 Too Many Requests\r\nContent-Type: application/json\r\nRetry-After: %s\r\n"
        "Connection: close\r\nContent-Length: %zu\r\n\r\n%s\n",
        RETRY_AFTER, strlen(body) + 1, body);
    send(socket, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(socket, SHUT_RDWR);
}
