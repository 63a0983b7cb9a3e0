#pragma once

#include <glib.h>

/* What a TLS handshake with another agent shows. Nothing in it is verified. */
typedef struct {
    char *pem;
    char *own_ip; /* This host's end of the connection. */
} Greeting;

/* `address` is HOST:PORT. Sends no request and no certificate. */
gboolean greeting_fetch(const char *address, Greeting *greeting, GError **error);
void greeting_clear(Greeting *greeting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Greeting, greeting_clear)
