/* The client side of a console session: an upgraded connection with a buffer for each direction. */
#pragma once

#include <microhttpd.h>

#include "base/timer.h"

typedef struct {
    struct MHD_UpgradeResponseHandle *handle; /* NULL once it is closed. */
    int fd;
    Timer *pump;
    Timer *timer;
    gpointer watch;
    GByteArray *input;
    GByteArray *output;
    gboolean input_ended;
} ConsoleClient;

/* `early` is input that arrived with the request. `pump` is the timer that runs the HTTP daemon. */
ConsoleClient *console_client_new(struct MHD_UpgradeResponseHandle *handle, int fd,
                                  const char *early, size_t length, Timer *pump);
void console_client_free(ConsoleClient *client);

/* Fires `timer` whenever console_client_exchange has work to do, until console_client_close. */
void console_client_watch(ConsoleClient *client, Timer *timer);

/* Sends as much `output` as the socket accepts, and reads unless `input` is full. Never blocks. */
void console_client_exchange(ConsoleClient *client);

gboolean console_client_is_disconnected(const ConsoleClient *client);

/* May be called more than once. */
void console_client_close(ConsoleClient *client);
