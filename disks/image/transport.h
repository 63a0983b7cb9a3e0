#pragma once

#include <curl/curl.h>

#include "disks/image/http.h"

/* A libcurl handle with the agent's proxy, timeouts and trust. It follows no redirects. */
typedef struct {
    CURL *curl;
    int bundle_fd;
} Transport;

/* It has to be closed after a failure too. */
gboolean transport_open(Transport *transport, const Http *http, GError **error);
void transport_close(Transport *transport);

/* These read the last answer. The status is 0 if there was none. */
long transport_status(const Transport *transport);
char *transport_header(const Transport *transport, const char *name, size_t index);

/* Sets the error for a transfer that libcurl ended with `code`. */
gboolean transport_fail(const Transport *transport, const Http *http, CURLcode code,
                        GError **error);
