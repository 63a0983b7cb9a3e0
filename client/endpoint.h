#pragma once

#include <curl/curl.h>
#include <glib.h>

/* Where calls go: the agent's socket, or a cluster's API server. A GRcBox that owns its strings. */
typedef struct {
    char *address; /* The socket's path, or the server's URL. */
    gboolean is_socket;

    /* Any of the rest may be NULL. Files are read anew for each connection, or call. */
    char *authority_file, *certificate_file, *key_file;
    char *token, *token_file;
    char *proxy_url;
    gboolean trusts_any_server;
} Endpoint;

Endpoint *endpoint_of_socket(const char *path);
void endpoint_unref(Endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoint, endpoint_unref)

/* Sets `curl` up for `path`, and forgets the settings of its last call. */
void endpoint_configure(const Endpoint *endpoint, CURL *curl, const char *path);

/* For a call that got no answer. Gives ERROR_UNREACHABLE. */
gboolean endpoint_fail(const Endpoint *endpoint, CURL *curl, CURLcode code, GError **error);
