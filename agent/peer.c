#include "agent/peer.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    INPUT_BYTES = 4096,
};

Peer *peer_new(struct MHD_UpgradeResponseHandle *handle, int fd, const char *early, size_t length,
               Alarm *pump)
{
    Peer *peer = g_new(Peer, 1);
    *peer = (Peer){ handle, fd, pump, .input = g_byte_array_new(), .output = g_byte_array_new() };
    g_byte_array_append(peer->input, (const guint8 *)early, (guint)length);
    return peer;
}

void peer_free(Peer *peer)
{
    g_byte_array_unref(peer->input);
    g_byte_array_unref(peer->output);
    g_free(peer);
}

void peer_watch(Peer *peer, Alarm *alarm)
{
    peer->alarm = alarm;
    peer->watch = g_source_add_unix_fd(alarm, peer->fd, G_IO_IN);
}

static gboolean wants_input(const Peer *peer)
{
    return !peer->input_ended && peer->input->len < INPUT_BYTES;
}

void peer_exchange(Peer *peer)
{
    if (!peer->handle)
        return;
    GByteArray *output = peer->output;
    ssize_t sent = output->len ? send(peer->fd, output->data, output->len, MSG_DONTWAIT) : 0;
    if (sent > 0)
        g_byte_array_remove_range(output, 0, (guint)sent);

    guint8 bytes[INPUT_BYTES];
    ssize_t length = wants_input(peer) ? recv(peer->fd, bytes, sizeof bytes, MSG_DONTWAIT) : -1;
    peer->input_ended |= length == 0;
    g_byte_array_append(peer->input, bytes, (guint)MAX(length, 0));
    g_source_modify_unix_fd(peer->alarm, peer->watch,
                            (wants_input(peer) ? G_IO_IN : 0) | (output->len ? G_IO_OUT : 0));
}

gboolean peer_has_left(const Peer *peer)
{
    /* With no event asked for, only a hang-up or an error is reported. */
    return !peer->handle || poll(&(struct pollfd){ .fd = peer->fd }, 1, 0) > 0;
}

void peer_close(Peer *peer)
{
    if (!peer->handle)
        return;
    g_source_remove_unix_fd(peer->alarm, peer->watch);
    MHD_upgrade_action(g_steal_pointer(&peer->handle), MHD_UPGRADE_ACTION_CLOSE);
    alarm_set(peer->pump, 0);
}
