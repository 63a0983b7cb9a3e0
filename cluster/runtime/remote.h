/* Makes blocking requests to the agent's or the cluster's API. Informers do lists and watches. */
#pragma once

#include "client/client.h"
#include "cluster/objects/foreign.h"

enum {
    CALL_TIMEOUT_MS = 15 * 1000,
};

/* No write starts after `writes_until_us`, and each has finished or timed out by `writes_end_us`.
 * Both are monotonic times. */
typedef struct {
    gint64 writes_until_us, writes_end_us;
} WriteDeadlines;

/* Only one thread may use a Remote, but any may read `calls`. */
typedef struct {
    Endpoint *endpoint;
    Client *client;
    _Atomic unsigned calls; /* Includes the informers' requests. */
    unsigned events;
    /* If set, it is called before each write. A late write fails with ERROR_CONFLICT. */
    WriteDeadlines (*get_deadlines)(gpointer data);
    gpointer data;
    char *outage; /* The last connection error that was logged, or NULL. */
} Remote;

Remote *remote_new(Endpoint *endpoint);
void remote_free(Remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remote, remote_free)

/* Returns the monotonic time at which the main loop's last request ended. For any thread. */
gint64 remote_main_call_end_us(void);

/* Checks whether a write could start now. */
gboolean remote_may_write(const Remote *remote);

/* Takes ownership of `path`. */
json_t *remote_call(Remote *remote, const char *method, char *path, const json_t *body,
                    GError **error);

/* Succeeds and sets `found` to NULL if the object does not exist. */
gboolean remote_find(Remote *remote, const Kind *kind, const char *namespace, const char *name,
                     Object **found, GError **error);

Object *remote_create(Remote *remote, AnyObject any, GError **error);

/* Patches the fields that differ, the status last, and returns the updated object. Fails with
 * ERROR_CONFLICT if `before` is stale. */
Object *remote_update(Remote *remote, AnyObject before, AnyObject after, GError **error);

/* Fails with ERROR_CONFLICT if the object is stale, and succeeds if it does not exist. Sets
 * `terminating` to the object if its deletion is still pending, and otherwise to NULL. */
gboolean remote_delete(Remote *remote, AnyObject any, Object **terminating, GError **error);

/* Logs the message and creates an Event. A failure to create the Event is ignored. */
void remote_record_event(Remote *remote, AnyObject any, gboolean warning, const char *reason,
                         const char *message);
