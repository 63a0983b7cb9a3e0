/* Makes blocking requests to the agent's or the cluster's API. Informers do lists and watches. */
#pragma once

#include "api/object.h"
#include "client/client.h"

typedef struct {
    Endpoint *endpoint;
    Client *client;
    unsigned calls; /* Includes the informers' requests. */
    unsigned events;
    /* With `is_leased`, no write starts after `writes_until_us`, and each has finished or timed out
     * by `writes_end_us`. Both are monotonic times. A late write fails with ERROR_CONFLICT. */
    gboolean is_leased;
    gint64 writes_until_us, writes_end_us;
    char *outage; /* The last connection error that was logged, or NULL. */
} Remote;

Remote *remote_new(Endpoint *endpoint);
void remote_free(Remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remote, remote_free)

/* Takes ownership of `path`. */
json_t *remote_call(Remote *remote, const char *method, char *path, const json_t *body,
                    GError **error);

/* Succeeds and sets `found` to NULL if the object does not exist. */
gboolean remote_find(Remote *remote, const Kind *kind, const char *namespace, const char *name,
                     json_t **found, GError **error);

json_t *remote_create(Remote *remote, const Kind *kind, const json_t *object, GError **error);

/* Patches the fields that differ, the status last, and returns the updated object. Fails with
 * ERROR_CONFLICT if `before` is stale. */
json_t *remote_update(Remote *remote, const Kind *kind, const json_t *before, const json_t *after,
                      GError **error);

/* Fails with ERROR_CONFLICT if `object` is stale, and succeeds if it does not exist. Sets
 * `terminating` to the object if its deletion is still pending, and otherwise to NULL. */
gboolean remote_delete(Remote *remote, const Kind *kind, const json_t *object, json_t **terminating,
                       GError **error);

/* Logs the message and creates an Event. A failure to create the Event is ignored. */
void remote_record_event(Remote *remote, const json_t *object, gboolean warning, const char *reason,
                         const char *message);
