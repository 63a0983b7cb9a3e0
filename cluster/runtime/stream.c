#include "cluster/runtime/stream.h"

#include "api/failure.h"
#include "base/error.h"
#include "base/timer.h"

struct Streams {
    CURLM *multi;
    Timer *source;       /* Also fires when a socket is ready. */
    GHashTable *sockets; /* Maps each descriptor to its tag in `source`. */
    GPtrArray *deferred;
};

struct Stream {
    Streams *streams;
    Remote *remote;
    const StreamOps *ops;
    gpointer data;
    CURL *curl;
    GString *buffer;
    Timer *start_timer;
    GError *failure;
};

static long http_status(const Stream *stream)
{
    long status = 0;
    curl_easy_getinfo(stream->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static void handle_message(Stream *stream)
{
    g_autoptr(json_t) message = json_loadb(stream->buffer->str, stream->buffer->len, 0, NULL);
    /* Frees the large buffer of a list, which the watch does not need. */
    g_string_free(stream->buffer, TRUE);
    stream->buffer = g_string_new(NULL);
    if (stream->failure)
        return;
    if (!message && http_status(stream) == 404)
        fail(&stream->failure, ERROR_NOT_FOUND, "the kind is not served");
    else if (!message || http_status(stream) >= 300)
        failure_to_error(message, NULL, &stream->failure);
    else if (json_text_is(message, "type", "ERROR"))
        failure_to_error(json_at(message, "object"), NULL, &stream->failure);
    else
        stream->ops->receive(message, stream->data);
}

static size_t on_data(char *bytes, size_t size, size_t count, void *data)
{
    Stream *stream = data;
    const char *next = bytes, *end = bytes + size * count;
    for (const char *newline; (newline = memchr(next, '\n', end - next)); next = newline + 1) {
        g_string_append_len(stream->buffer, next, newline - next);
        handle_message(stream);
    }
    g_string_append_len(stream->buffer, next, end - next);
    return stream->failure ? 0 : size * count;
}

static void start_request(gpointer data)
{
    Stream *stream = data;
    g_autofree char *path = stream->ops->begin(stream->data);
    endpoint_configure(stream->remote->endpoint, stream->curl, path);
    curl_easy_setopt(stream->curl, CURLOPT_TIMEOUT, (long)STREAM_MAX_S);
    curl_easy_setopt(stream->curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(stream->curl, CURLOPT_WRITEDATA, stream);
    curl_easy_setopt(stream->curl, CURLOPT_PRIVATE, stream);
    curl_multi_add_handle(stream->streams->multi, stream->curl);
    timer_set(stream->streams->source, 0);
    stream->remote->calls++;
}

static void finish_request(Stream *stream, CURLcode code)
{
    if (code == CURLE_OK && (stream->buffer->len || http_status(stream) >= 300))
        handle_message(stream);
    if (code != CURLE_OK && !stream->failure)
        endpoint_fail(stream->remote->endpoint, stream->curl, code, &stream->failure);
    curl_multi_remove_handle(stream->streams->multi, stream->curl);
    g_string_truncate(stream->buffer, 0);
    g_autoptr(GError) failure = g_steal_pointer(&stream->failure);
    gint64 delay_ms = stream->ops->end(failure, stream->data);
    timer_set(stream->start_timer, g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND);
}

Stream *stream_new(Streams *streams, Remote *remote, const StreamOps *ops, gpointer data)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){ streams,
                        remote,
                        ops,
                        data,
                        curl_easy_init(),
                        g_string_new(NULL),
                        timer_new(start_request, stream) };
    timer_set(stream->start_timer, 0);
    return stream;
}

void stream_free(Stream *stream)
{
    curl_multi_remove_handle(stream->streams->multi, stream->curl);
    curl_easy_cleanup(stream->curl);
    timer_free(stream->start_timer);
    g_string_free(stream->buffer, TRUE);
    g_clear_error(&stream->failure);
    g_free(stream);
}

static void dispatch(gpointer data)
{
    Streams *streams = data;
    int count = 0;
    /* An action may add and remove sockets. */
    g_autoptr(GList) fds = g_hash_table_get_keys(streams->sockets);
    for (GList *each = fds; each; each = each->next) {
        gpointer tag = g_hash_table_lookup(streams->sockets, each->data);
        if (tag && g_source_query_unix_fd(streams->source, tag))
            curl_multi_socket_action(streams->multi, GPOINTER_TO_INT(each->data), 0, &count);
    }
    curl_multi_socket_action(streams->multi, CURL_SOCKET_TIMEOUT, 0, &count);
    for (const CURLMsg *done; (done = curl_multi_info_read(streams->multi, &count));) {
        char *stream = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &stream);
        finish_request((Stream *)stream, done->data.result);
    }
    g_ptr_array_set_size(streams->deferred, 0);
    long delay_ms = -1;
    curl_multi_timeout(streams->multi, &delay_ms);
    timer_set(streams->source,
              delay_ms < 0 ? -1 : g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND);
}

static int watch_socket(CURL *curl G_GNUC_UNUSED, curl_socket_t fd, int what, void *data,
                        void *socket_data G_GNUC_UNUSED)
{
    Streams *streams = data;
    gpointer tag = NULL;
    if (g_hash_table_steal_extended(streams->sockets, GINT_TO_POINTER(fd), NULL, &tag))
        g_source_remove_unix_fd(streams->source, tag);
    GIOCondition events =
        (what & CURL_POLL_IN ? G_IO_IN : 0) | (what & CURL_POLL_OUT ? G_IO_OUT : 0);
    if (what != CURL_POLL_REMOVE)
        g_hash_table_insert(streams->sockets, GINT_TO_POINTER(fd),
                            g_source_add_unix_fd(streams->source, fd, events));
    return 0;
}

Streams *streams_new(void)
{
    Streams *streams = g_new(Streams, 1);
    *streams = (Streams){ curl_multi_init(), timer_new(dispatch, streams),
                          g_hash_table_new(NULL, NULL), object_array_new() };
    /* Otherwise GLib takes every socket out of its poll set for each dispatch. */
    g_source_set_can_recurse(streams->source, TRUE);
    curl_multi_setopt(streams->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(streams->multi, CURLMOPT_SOCKETDATA, streams);
    return streams;
}

void streams_free(Streams *streams)
{
    curl_multi_cleanup(streams->multi);
    timer_free(streams->source);
    g_hash_table_unref(streams->sockets);
    g_ptr_array_unref(streams->deferred);
    g_free(streams);
}

void streams_defer_unref(Streams *streams, Object *object)
{
    g_ptr_array_add(streams->deferred, object);
    timer_set(streams->source, 0);
}
