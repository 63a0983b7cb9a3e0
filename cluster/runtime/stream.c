#include "cluster/runtime/stream.h"

#include "api/failure.h"
#include "base/error.h"

struct Streams {
    CURLM *multi;
    GPtrArray *all;
    GPtrArray *deferred;
};

struct Stream {
    Streams *streams;
    Remote *remote;
    const StreamOps *ops;
    gpointer data;
    CURL *curl;
    GString *buffer;
    gint64 next_start_us; /* G_MAXINT64 while a request is in progress. */
    GError *failure;
};

Streams *streams_new(void)
{
    Streams *streams = g_new(Streams, 1);
    *streams = (Streams){ curl_multi_init(), g_ptr_array_new(), object_array_new() };
    return streams;
}

void streams_free(Streams *streams)
{
    curl_multi_cleanup(streams->multi);
    g_ptr_array_unref(streams->all);
    g_ptr_array_unref(streams->deferred);
    g_free(streams);
}

void streams_defer_unref(Streams *streams, Object *object)
{
    g_ptr_array_add(streams->deferred, object);
}

Stream *stream_new(Streams *streams, Remote *remote, const StreamOps *ops, gpointer data)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){ streams, remote, ops, data, curl_easy_init(), g_string_new(NULL) };
    g_ptr_array_add(streams->all, stream);
    return stream;
}

void stream_free(Stream *stream)
{
    curl_multi_remove_handle(stream->streams->multi, stream->curl);
    curl_easy_cleanup(stream->curl);
    g_ptr_array_remove_fast(stream->streams->all, stream);
    g_string_free(stream->buffer, TRUE);
    g_clear_error(&stream->failure);
    g_free(stream);
}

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

static void start_request(Stream *stream)
{
    g_autofree char *path = stream->ops->begin(stream->data);
    endpoint_configure(stream->remote->endpoint, stream->curl, path);
    curl_easy_setopt(stream->curl, CURLOPT_TIMEOUT, (long)STREAM_MAX_S);
    curl_easy_setopt(stream->curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(stream->curl, CURLOPT_WRITEDATA, stream);
    curl_easy_setopt(stream->curl, CURLOPT_PRIVATE, stream);
    curl_multi_add_handle(stream->streams->multi, stream->curl);
    stream->next_start_us = G_MAXINT64;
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
    stream->next_start_us = g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND;
}

void streams_dispatch(Streams *streams, int fd, gint64 until_us)
{
    g_ptr_array_set_size(streams->deferred, 0);
    gint64 now_us = g_get_monotonic_time();
    for (guint i = 0; i < streams->all->len; i++) {
        Stream *stream = streams->all->pdata[i];
        if (stream->next_start_us <= now_us)
            start_request(stream);
        until_us = MIN(until_us, stream->next_start_us);
    }
    gint64 wait_us = CLAMP(until_us - now_us, 0, G_TIME_SPAN_MINUTE);
    curl_multi_poll(streams->multi, &(struct curl_waitfd){ fd, CURL_WAIT_POLLIN }, 1,
                    (int)((wait_us + 999) / 1000), NULL);

    int count = 0;
    curl_multi_perform(streams->multi, &count);
    for (const CURLMsg *done; (done = curl_multi_info_read(streams->multi, &count));) {
        char *stream = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &stream);
        finish_request((Stream *)stream, done->data.result);
    }
}
