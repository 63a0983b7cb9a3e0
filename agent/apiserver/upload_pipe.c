#include "agent/apiserver/upload_pipe.h"

#include <errno.h>
#include <glib-unix.h>

struct UploadPipe {
    GQueue *all;
    struct MHD_Connection *connection;
    int fd;
    Timer *pump;
    guint waiting;
};

UploadPipe *upload_pipe_new(GQueue *all, struct MHD_Connection *connection, int fd, Timer *pump)
{
    UploadPipe *feed = g_new(UploadPipe, 1);
    *feed = (UploadPipe){ all, connection, fd, pump };
    g_queue_push_tail(all, feed);
    return feed;
}

void upload_pipe_free(UploadPipe *feed)
{
    g_queue_remove(feed->all, feed);
    close(feed->fd);
    g_free(feed);
}

static void resume(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    UploadPipe *feed = data;
    if (!feed->waiting)
        return;
    g_clear_handle_id(&feed->waiting, g_source_remove);
    MHD_resume_connection(feed->connection);
    timer_set(feed->pump, 0);
}

static gboolean on_writable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer feed)
{
    resume(feed, NULL);
    return G_SOURCE_REMOVE;
}

gboolean upload_pipe_write(UploadPipe *feed, const char *bytes, size_t *length)
{
    ssize_t taken = write(feed->fd, bytes, *length);
    if (taken < 0 && errno != EAGAIN)
        return FALSE;
    *length -= (size_t)MAX(taken, 0);
    if (*length && !feed->waiting) {
        MHD_suspend_connection(feed->connection);
        feed->waiting = g_unix_fd_add(feed->fd, G_IO_OUT, on_writable, feed);
    }
    return TRUE;
}

void upload_pipes_resume(GQueue *all)
{
    g_queue_foreach(all, resume, NULL);
}
