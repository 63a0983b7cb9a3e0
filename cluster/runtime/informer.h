/* Caches the selected objects of one kind, and keeps them current with a list and a watch. It lists
 * again after any failure, because the server may have come back with different contents. */
#pragma once

#include "cluster/objects/names.h"
#include "cluster/runtime/stream.h"

/* Objects are indexed by cluster_key. Each returned object is borrowed until the caller
 * returns to the main loop, and must not be modified. */
typedef struct Informer Informer;

typedef struct {
    const Kind *kind;
    const char *namespace;
    const char *labels, *fields; /* Selectors. */
    /* Called for each change, including this informer's own writes. Either `before` or `after` may
     * be NULL. The callback may only enqueue work. */
    void (*changed)(const Object *before, const Object *after, gpointer data);
    /* Called after each list and after each failure. */
    void (*list_done)(gpointer data);
    gpointer data;
    /* Returns the object's key for informer_by_index, or NULL to leave the object out. */
    const char *(*index_func)(const Object *object);
    /* Removes unused fields before the object is cached. */
    void (*trim)(Object *object);
    gboolean fails_quietly;
} InformerSettings;

Informer *informer_new(Streams *streams, Remote *remote, InformerSettings settings);
void informer_free(gpointer data);

/* Checks that the informer has completed a list and has not failed since. */
gboolean informer_is_live(const Informer *informer);
/* Returns why the informer is not live, or NULL before its first response. */
const GError *informer_failure(const Informer *informer);

const Object *informer_get(const Informer *informer, const char *key);
/* Returns the cache itself, in the order received. Writes modify it, so a loop that writes needs a
 * g_list_copy. `informer` may be NULL. */
GList *informer_all(const Informer *informer);
/* Returns a new array of the objects that have this index key. */
GPtrArray *informer_by_index(const Informer *informer, const char *index_key);

/* Like the remote_* functions, but an object in the response enters the cache immediately. */
const Object *informer_create(Informer *informer, AnyObject any, GError **error);
const Object *informer_update(Informer *informer, AnyObject before, AnyObject after,
                              GError **error);
gboolean informer_delete(Informer *informer, AnyObject any, GError **error);
