#pragma once

#include "api/problems.h"
#include "base/json.h"
#include "client/endpoint.h"

#define DEFAULT_SOCKET "/run/dvpnode/dvpnode.sock"
#define LOG_POSITION_HEADER "Dvpnode-Log-Position"

enum {
    /* Unless client_set_timeout says otherwise. */
    CLIENT_TIMEOUT_MS = 60 * 1000,
};

/* Calls the agent, or a cluster. One that does not answer gives ERROR_UNREACHABLE. */
typedef struct Client Client;

Client *client_new(const char *socket_path);
Client *client_new_at(Endpoint *endpoint);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Calls fail after this much time. 0 is for ever. */
void client_set_timeout(Client *client, gint64 timeout_ms);

/* `tick` is called about once a second, or more often, while a call lasts. NULL ends that. */
void client_set_ticker(Client *client, void (*tick)(gpointer data), gpointer data);

/* For `tick`: ends the call that lasts, as if the agent did not answer. */
void client_abort(Client *client);

/* A PATCH is a merge patch. Warnings and field causes go to `problems`, which may be NULL. */
json_t *client_call(Client *client, const char *method, const char *path, const json_t *body,
                    Problems *problems, GError **error);

json_t *client_get(Client *client, const char *path, GError **error);
GString *client_get_bytes(Client *client, const char *path, GError **error);

typedef void (*UploadListener)(gint64 sent_bytes, gpointer data);

/* A PUT of a file, with no limit on its time. */
gboolean client_upload(Client *client, const char *path, FILE *file, gint64 bytes,
                       UploadListener listener, gpointer data, GError **error);

/* Returns TRUE to end the watch. */
typedef gboolean (*WatchHandler)(const char *type, json_t *object, gpointer data);

/* Succeeds when the handler ends the watch. */
gboolean client_watch(Client *client, const char *path, WatchHandler handler, gpointer data,
                      GError **error);

/* Whether a watch that ended with this error may succeed when it is begun anew. */
gboolean client_may_watch_again(const GError *error);

/* `position` is where in the serial log the whole answer began. Returns TRUE to end the call. */
typedef gboolean (*LogHandler)(const char *position, const char *bytes, size_t length,
                               gpointer data);

/* The handler is called once with no bytes as the answer begins, and then for each piece. */
gboolean client_read_log(Client *client, const char *path, LogHandler handler, gpointer data,
                         GError **error);

/* A GET that turns the connection into one of `protocol`. Returns -1, or a socket that does not
 * block and is the client's until that is freed. */
int client_upgrade(Client *client, const char *path, const char *protocol, GError **error);
