/* The address and credentials of the agent's socket or of a cluster's API server. */
#pragma once

#include <curl/curl.h>
#include <glib.h>

/* A reference-counted GRcBox that owns its strings. */
typedef struct {
    char *address; /* The socket's path, or the server's URL. */
    gboolean is_socket;

    /* Each of these strings may be NULL. Files are read again for each connection or call. */
    char *ca_file, *certificate_file, *key_file;
    char *token, *token_file;
    char *proxy_url;
    gboolean skip_tls_verify;
} Endpoint;

Endpoint *endpoint_of_socket(const char *path);
void endpoint_unref(Endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoint, endpoint_unref)

/* Configures `curl` for `path`, and resets the options of its previous call. */
void endpoint_configure(const Endpoint *endpoint, CURL *curl, const char *path);

/* Sets ERROR_UNREACHABLE for a call that got no response, and returns FALSE. */
gboolean endpoint_fail(const Endpoint *endpoint, CURL *curl, CURLcode code, GError **error);
