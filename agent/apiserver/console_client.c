#include "agent/apiserver/console_client.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    INPUT_BYTES = 4096,
};

ConsoleClient *console_client_new(struct MHD_UpgradeResponseHandle *handle, int fd,
                                  const char *early, size_t length, Timer *pump)
{
    ConsoleClient *client = g_new(ConsoleClient, 1);
    *client = (ConsoleClient){ handle, fd, pump, .input = g_byte_array_new(),
                               .output = g_byte_array_new() };
    g_byte_array_append(client->input, (const guint8 *)early, (guint)length);
    return client;
}

void console_client_free(ConsoleClient *client)
{
    g_byte_array_unref(client->input);
    g_byte_array_unref(client->output);
    g_free(client);
}

void console_client_watch(ConsoleClient *client, Timer *timer)
{
    client->timer = timer;
    client->watch = g_source_add_unix_fd(timer, client->fd, G_IO_IN);
}

static gboolean wants_input(const ConsoleClient *client)
{
    return !client->input_ended && client->input->len < INPUT_BYTES;
}

void console_client_exchange(ConsoleClient *client)
{
    if (!client->handle)
        return;
    GByteArray *output = client->output;
    ssize_t sent = output->len ? send(client->fd, output->data, output->len, MSG_DONTWAIT) : 0;
    if (sent > 0)
        g_byte_array_remove_range(output, 0, (guint)sent);

    guint8 bytes[INPUT_BYTES];
    ssize_t length = wants_input(client) ? recv(client->fd, bytes, sizeof bytes, MSG_DONTWAIT) : -1;
    client->input_ended |= length == 0;
    g_byte_array_append(client->input, bytes, (guint)MAX(length, 0));
    g_source_modify_unix_fd(client->timer, client->watch,
                            (wants_input(client) ? G_IO_IN : 0) | (output->len ? G_IO_OUT : 0));
}

gboolean console_client_is_disconnected(const ConsoleClient *client)
{
    /* With no events requested, poll reports only a hang-up or an error. */
    return !client->handle || poll(&(struct pollfd){ .fd = client->fd }, 1, 0) > 0;
}

void console_client_close(ConsoleClient *client)
{
    if (!client->handle)
        return;
    g_source_remove_unix_fd(client->timer, client->watch);
    MHD_upgrade_action(g_steal_pointer(&client->handle), MHD_UPGRADE_ACTION_CLOSE);
    timer_set(client->pump, 0);
}
