#pragma once

#include "api/object.h"
#include "client/client.h"

/* One of the two APIs. Calls wait for their answer; lists and watches are the mirrors'. */
typedef struct {
    Endpoint *endpoint;
    Client *client;
    unsigned calls; /* With the mirrors' requests. */
    unsigned events;
    /* With `is_leased`, no write begins after `writes_until_us`, and each has ended or been given
     * up by `writes_end_us`. Both are monotonic. A write that may not begin gives ERROR_CONFLICT.
     */
    gboolean is_leased;
    gint64 writes_until_us, writes_end_us;
    char *outage; /* What has been logged of it. */
} Remote;

Remote *remote_new(Endpoint *endpoint);
void remote_free(Remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remote, remote_free)

/* `path` is taken over. */
json_t *remote_call(Remote *remote, const char *method, char *path, const json_t *body,
                    GError **error);

/* For an object that does not exist, it succeeds and `found` is NULL. */
gboolean remote_find(Remote *remote, const Kind *kind, const char *namespace, const char *name,
                     json_t **found, GError **error);

json_t *remote_create(Remote *remote, const Kind *kind, const json_t *object, GError **error);

/* Writes what differs, the status last. With ERROR_CONFLICT if `before` is out of date.
 * Returns the object as it now is. */
json_t *remote_update(Remote *remote, const Kind *kind, const json_t *before, const json_t *after,
                      GError **error);

/* With ERROR_CONFLICT if `object` is out of date. Absence is success. `left` gets what the answer
 * has of it. */
gboolean remote_delete(Remote *remote, const Kind *kind, const json_t *object, json_t **left,
                       GError **error);

/* Logs it too. An event that cannot be stored is dropped. */
void remote_record_event(Remote *remote, const json_t *object, gboolean warning, const char *reason,
                         const char *message);
