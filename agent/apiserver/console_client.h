#pragma once

#include <microhttpd.h>

#include "base/timer.h"

/* The client's end of a console: an upgraded connection, with a queue for each direction. */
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

/* `early` came with the request. `pump` runs the HTTP server. */
ConsoleClient *console_client_new(struct MHD_UpgradeResponseHandle *handle, int fd,
                                  const char *early, size_t length, Timer *pump);
void console_client_free(ConsoleClient *client);

/* The alarm rings whenever console_client_exchange has something to do, until console_client_close.
 */
void console_client_watch(ConsoleClient *client, Timer *timer);

/* Sends what the socket takes, and reads on while `input` is short. It never waits. */
void console_client_exchange(ConsoleClient *client);

gboolean console_client_is_disconnected(const ConsoleClient *client);

/* It can be called twice. */
void console_client_close(ConsoleClient *client);
