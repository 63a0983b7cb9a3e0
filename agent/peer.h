#pragma once

#include <microhttpd.h>

#include "base/alarm.h"

/* The client's end of a console: an upgraded connection, with a queue for each direction. */
typedef struct {
    struct MHD_UpgradeResponseHandle *handle; /* NULL once it is closed. */
    int fd;
    Alarm *pump;
    Alarm *alarm;
    gpointer watch;
    GByteArray *input;
    GByteArray *output;
    gboolean input_ended;
} Peer;

/* `early` came with the request. `pump` runs the HTTP server. */
Peer *peer_new(struct MHD_UpgradeResponseHandle *handle, int fd, const char *early, size_t length,
               Alarm *pump);
void peer_free(Peer *peer);

/* The alarm rings whenever peer_exchange has something to do, until peer_close. */
void peer_watch(Peer *peer, Alarm *alarm);

/* Sends what the socket takes, and reads on while `input` is short. It never waits. */
void peer_exchange(Peer *peer);

gboolean peer_has_left(const Peer *peer);

/* It can be called twice. */
void peer_close(Peer *peer);
