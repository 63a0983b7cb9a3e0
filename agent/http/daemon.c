#include "agent/http/daemon.h"

#include <glib-unix.h>

typedef struct {
    Streams *streams;
    struct MHD_Connection *connection;
    Flow flow;
    Alarm *timeout;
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
    alarm_set(stream->streams->pump, 0);
}

static void end(gpointer data)
{
    Stream *stream = data;
    stream->flow.type->end(stream->flow.data);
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
    gssize length = stream->flow.type->read(stream->flow.data, buffer, size);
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
    stream->flow.type->free(stream->flow.data);
    alarm_free(stream->timeout);
    g_free(stream);
}

struct MHD_Response *streams_open(Streams *streams, struct MHD_Connection *connection, Flow flow,
                                  gint64 timeout_s)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){ streams, connection, flow, alarm_new(end, stream), .link.data = stream };
    if (timeout_s)
        alarm_set(stream->timeout, g_get_monotonic_time() + timeout_s * G_USEC_PER_SEC);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, FLOW_BLOCK_BYTES, read_stream,
                                             stream, stream_free);
}

static void poke(Streams *streams)
{
    for (GList *each = streams->suspended.head, *next; each; each = next) {
        Stream *stream = each->data;
        next = each->next;
        if (stream->flow.type->is_ready(stream->flow.data))
            resume(stream);
    }
}

void streams_end_all(Streams *streams)
{
    while (streams->suspended.head)
        end(streams->suspended.head->data);
}

static void pump(gpointer data)
{
    Streams *streams = data;
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    poke(streams);
    MHD_run(streams->daemon);
    if (MHD_get_timeout(streams->daemon, &wait_ms) == MHD_YES)
        alarm_advance(streams->pump,
                      g_get_monotonic_time() + (gint64)wait_ms * G_TIME_SPAN_MILLISECOND);
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer streams)
{
    pump(streams);
    return G_SOURCE_CONTINUE;
}

void streams_start(Streams *streams, struct MHD_Daemon *daemon)
{
    int epoll = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    streams->daemon = daemon;
    streams->readable = g_unix_fd_add(epoll, G_IO_IN, on_readable, streams);
    streams->pump = alarm_new(pump, streams);
}

void streams_stop(Streams *streams)
{
    streams_end_all(streams);
    g_source_remove(streams->readable);
    MHD_stop_daemon(streams->daemon);
    alarm_free(streams->pump);
}
