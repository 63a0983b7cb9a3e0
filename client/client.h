/* A blocking HTTP client for the API of the agent or of a cluster. A call that gets no response
 * fails with ERROR_UNREACHABLE. */
#pragma once

#include "api/problems.h"
#include "base/json.h"
#include "client/endpoint.h"

#define DEFAULT_SOCKET "/run/dvpnode/dvpnode.sock"
#define LOG_POSITION_HEADER "Dvpnode-Log-Position"

enum {
    /* The default for client_set_timeout. */
    CLIENT_TIMEOUT_MS = 60 * 1000,
};

typedef struct Client Client;

Client *client_new(const char *socket_path);
Client *client_new_at(Endpoint *endpoint);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Sets the time limit of each call. 0 means no limit. */
void client_set_timeout(Client *client, gint64 timeout_ms);

/* Calls `tick` about once a second, or more often, during each call. NULL removes the callback. */
void client_set_ticker(Client *client, void (*tick)(gpointer data), gpointer data);

/* Aborts the current call, as if the agent had not responded. Call it from `tick`. */
void client_abort(Client *client);

/* PATCH sends a merge patch. Warnings and field errors go to `problems`, which may be NULL. */
json_t *client_call(Client *client, const char *method, const char *path, const json_t *body,
                    Problems *problems, GError **error);

json_t *client_get(Client *client, const char *path, GError **error);
GString *client_get_bytes(Client *client, const char *path, GError **error);

typedef void (*UploadListener)(gint64 sent_bytes, gpointer data);

/* Uploads a file with PUT, without a time limit. */
gboolean client_upload(Client *client, const char *path, FILE *file, gint64 bytes,
                       UploadListener listener, gpointer data, GError **error);

/* Returns TRUE to end the watch. */
typedef gboolean (*WatchHandler)(const char *type, json_t *object, gpointer data);

/* Succeeds when the handler ends the watch. */
gboolean client_watch(Client *client, const char *path, WatchHandler handler, gpointer data,
                      GError **error);

/* Checks whether a watch that ended with this error is worth retrying. */
gboolean client_can_retry_watch(const GError *error);

/* `position` is where the response starts in the serial log. Returns TRUE to end the call. */
typedef gboolean (*LogHandler)(const char *position, const char *bytes, size_t length,
                               gpointer data);

/* Calls the handler once with no bytes when the response starts, and then for each chunk. */
gboolean client_read_log(Client *client, const char *path, LogHandler handler, gpointer data,
                         GError **error);

/* Sends a GET that upgrades the connection to `protocol`. Returns a non-blocking socket, which the
 * client owns and closes when it is freed, or -1. */
int client_upgrade(Client *client, const char *path, const char *protocol, GError **error);
