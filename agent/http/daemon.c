#include "agent/http/daemon.h"

#include <glib-unix.h>

typedef struct {
    HttpDaemon *streams;
    struct MHD_Connection *connection;
    BodyStream body_stream;
    Timer *timeout;
    guint hang_up; /* Set while it is suspended. */
    GList link;
} Stream;

static void resume(Stream *stream)
{
    if (!stream->hang_up)
        return;
    g_clear_handle_id(&stream->hang_up, g_source_remove);
    g_queue_unlink(&stream->streams->suspended, &stream->link);
    MHD_resume_connection(stream->connection);
    timer_set(stream->streams->pump, 0);
}

static void end(gpointer data)
{
    Stream *stream = data;
    stream->body_stream.type->end(stream->body_stream.data);
    resume(stream);
}

static gboolean on_hang_up(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                           gpointer stream)
{
    end(stream);
    return G_SOURCE_REMOVE;
}

static ssize_t read_stream(void *data, uint64_t position G_GNUC_UNUSED, char *buffer, size_t size)
{
    Stream *stream = data;
    gssize length = stream->body_stream.type->read(stream->body_stream.data, buffer, size);
    if (length == 0 && !stream->hang_up) {
        /* libmicrohttpd does not notice when the client of a suspended connection leaves. */
        int fd = MHD_get_connection_info(stream->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                     ->connect_fd;
        stream->hang_up = g_unix_fd_add(fd, G_IO_HUP | G_IO_ERR, on_hang_up, stream);
        g_queue_push_tail_link(&stream->streams->suspended, &stream->link);
        MHD_suspend_connection(stream->connection);
    }
    return length < 0 ? MHD_CONTENT_READER_END_OF_STREAM : length;
}

static void stream_free(void *data)
{
    Stream *stream = data;
    stream->body_stream.type->free(stream->body_stream.data);
    timer_free(stream->timeout);
    g_free(stream);
}

struct MHD_Response *http_daemon_open_stream(HttpDaemon *streams, struct MHD_Connection *connection,
                                             BodyStream body_stream, gint64 timeout_s)
{
    Stream *stream = g_new(Stream, 1);
    *stream =
        (Stream){ streams, connection, body_stream, timer_new(end, stream), .link.data = stream };
    if (timeout_s)
        timer_set(stream->timeout, g_get_monotonic_time() + timeout_s * G_USEC_PER_SEC);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BODY_STREAM_BLOCK_BYTES, read_stream,
                                             stream, stream_free);
}

static void poke(HttpDaemon *streams)
{
    for (GList *each = streams->suspended.head, *next; each; each = next) {
        Stream *stream = each->data;
        next = each->next;
        if (stream->body_stream.type->is_ready(stream->body_stream.data))
            resume(stream);
    }
}

void http_daemon_end_streams(HttpDaemon *streams)
{
    while (streams->suspended.head)
        end(streams->suspended.head->data);
}

static void pump(gpointer data)
{
    HttpDaemon *streams = data;
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    poke(streams);
    MHD_run(streams->daemon);
    if (MHD_get_timeout(streams->daemon, &wait_ms) == MHD_YES)
        timer_set_no_later(streams->pump,
                           g_get_monotonic_time() + (gint64)wait_ms * G_TIME_SPAN_MILLISECOND);
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer streams)
{
    pump(streams);
    return G_SOURCE_CONTINUE;
}

void http_daemon_start(HttpDaemon *streams, struct MHD_Daemon *daemon)
{
    int epoll = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    streams->daemon = daemon;
    streams->readable = g_unix_fd_add(epoll, G_IO_IN, on_readable, streams);
    streams->pump = timer_new(pump, streams);
}

void http_daemon_stop(HttpDaemon *streams)
{
    http_daemon_end_streams(streams);
    g_source_remove(streams->readable);
    MHD_stop_daemon(streams->daemon);
    timer_free(streams->pump);
}
