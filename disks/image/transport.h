/* A libcurl handle that is set up with the agent's proxy, timeouts and trusted CAs. It does not
 * follow redirects. */
#pragma once

#include <curl/curl.h>

#include "disks/image/http.h"

typedef struct {
    CURL *curl;
    int bundle_fd;
} Transport;

/* Call transport_close even after a failure. */
gboolean transport_open(Transport *transport, const Http *http, GError **error);
void transport_close(Transport *transport);

/* These read the last response. The status is 0 if there was no response. */
long transport_status(const Transport *transport);
char *transport_header(const Transport *transport, const char *name, size_t index);

/* Sets the error for a transfer that libcurl ended with `code`. */
gboolean transport_fail(const Transport *transport, const Http *http, CURLcode code,
                        GError **error);
