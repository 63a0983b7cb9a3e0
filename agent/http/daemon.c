#include "agent/http/daemon.h"

#include <glib-unix.h>

typedef struct {
    HttpDaemon *http;
    struct MHD_Connection *connection;
    BodyStream body_stream;
    Timer *timeout;
    guint hang_up_source; /* Nonzero while the connection is suspended. */
    GList link;
} Stream;

static void stream_resume(Stream *stream)
{
    if (!stream->hang_up_source)
        return;
    g_clear_handle_id(&stream->hang_up_source, g_source_remove);
    g_queue_unlink(&stream->http->suspended, &stream->link);
    MHD_resume_connection(stream->connection);
    timer_set(stream->http->pump, 0);
}

static void stream_end(gpointer data)
{
    Stream *stream = data;
    stream->body_stream.ops->end(stream->body_stream.data);
    stream_resume(stream);
}

static gboolean on_hang_up(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                           gpointer stream)
{
    stream_end(stream);
    return G_SOURCE_REMOVE;
}

static ssize_t read_stream(void *data, uint64_t position G_GNUC_UNUSED, char *buffer, size_t size)
{
    Stream *stream = data;
    gssize length = stream->body_stream.ops->read(stream->body_stream.data, buffer, size);
    if (length == 0 && !stream->hang_up_source) {
        /* libmicrohttpd does not notice when the client of a suspended connection disconnects. */
        int fd = MHD_get_connection_info(stream->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                     ->connect_fd;
        stream->hang_up_source = g_unix_fd_add(fd, G_IO_HUP | G_IO_ERR, on_hang_up, stream);
        g_queue_push_tail_link(&stream->http->suspended, &stream->link);
        MHD_suspend_connection(stream->connection);
    }
    return length < 0 ? MHD_CONTENT_READER_END_OF_STREAM : length;
}

static void stream_free(void *data)
{
    Stream *stream = data;
    stream->body_stream.ops->free(stream->body_stream.data);
    timer_free(stream->timeout);
    g_free(stream);
}

struct MHD_Response *http_daemon_open_stream(HttpDaemon *http, struct MHD_Connection *connection,
                                             BodyStream body_stream, gint64 timeout_s)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){ http, connection, body_stream, timer_new(stream_end, stream),
                        .link.data = stream };
    if (timeout_s)
        timer_set(stream->timeout, g_get_monotonic_time() + timeout_s * G_USEC_PER_SEC);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BODY_STREAM_BLOCK_BYTES, read_stream,
                                             stream, stream_free);
}

static void resume_ready_streams(HttpDaemon *http)
{
    for (GList *each = http->suspended.head, *next; each; each = next) {
        Stream *stream = each->data;
        next = each->next;
        if (stream->body_stream.ops->is_ready(stream->body_stream.data))
            stream_resume(stream);
    }
}

void http_daemon_end_streams(HttpDaemon *http)
{
    while (http->suspended.head)
        stream_end(http->suspended.head->data);
}

static void pump(gpointer data)
{
    HttpDaemon *http = data;
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    resume_ready_streams(http);
    MHD_run(http->daemon);
    if (MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES)
        timer_set_no_later(http->pump,
                           g_get_monotonic_time() + (gint64)wait_ms * G_TIME_SPAN_MILLISECOND);
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer http)
{
    pump(http);
    return G_SOURCE_CONTINUE;
}

void http_daemon_start(HttpDaemon *http, struct MHD_Daemon *daemon)
{
    int epoll = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    http->daemon = daemon;
    http->readable = g_unix_fd_add(epoll, G_IO_IN, on_readable, http);
    http->pump = timer_new(pump, http);
}

void http_daemon_stop(HttpDaemon *http)
{
    http_daemon_end_streams(http);
    g_source_remove(http->readable);
    MHD_stop_daemon(http->daemon);
    timer_free(http->pump);
}
