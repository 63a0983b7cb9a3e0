#include "agent/apiserver/upload_pipe.h"

#include <errno.h>
#include <glib-unix.h>

struct UploadPipe {
    GQueue *pipes;
    struct MHD_Connection *connection;
    int fd;
    Timer *pump;
    guint writable_source;
};

UploadPipe *upload_pipe_new(GQueue *pipes, struct MHD_Connection *connection, int fd, Timer *pump)
{
    UploadPipe *upload = g_new(UploadPipe, 1);
    *upload = (UploadPipe){ pipes, connection, fd, pump };
    g_queue_push_tail(pipes, upload);
    return upload;
}

void upload_pipe_free(UploadPipe *upload)
{
    g_queue_remove(upload->pipes, upload);
    close(upload->fd);
    g_free(upload);
}

static void resume(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    UploadPipe *upload = data;
    if (!upload->writable_source)
        return;
    g_clear_handle_id(&upload->writable_source, g_source_remove);
    MHD_resume_connection(upload->connection);
    timer_set(upload->pump, 0);
}

static gboolean on_writable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer upload)
{
    resume(upload, NULL);
    return G_SOURCE_REMOVE;
}

gboolean upload_pipe_write(UploadPipe *upload, const char *bytes, size_t *length)
{
    ssize_t written = write(upload->fd, bytes, *length);
    if (written < 0 && errno != EAGAIN)
        return FALSE;
    *length -= (size_t)MAX(written, 0);
    if (*length && !upload->writable_source) {
        MHD_suspend_connection(upload->connection);
        upload->writable_source = g_unix_fd_add(upload->fd, G_IO_OUT, on_writable, upload);
    }
    return TRUE;
}

void upload_pipes_resume(GQueue *pipes)
{
    g_queue_foreach(pipes, resume, NULL);
}
