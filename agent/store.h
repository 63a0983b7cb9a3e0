#pragma once

#include "api/object.h"

/* Every object, in memory, with a database under it. A write shows at once, and lasts if the next
 * store_commit succeeds; whoever writes commits before it returns to the main loop.
 *
 * A stored object is never changed: write a copy. What the readers return is borrowed until the
 * commit after that object's next write. */
typedef struct Store Store;

typedef struct {
    gint64 revision; /* Each change has the next number. */
    json_t *before;  /* NULL for a new object. */
    json_t *after;   /* NULL for a removed one. */
} Change;

typedef struct {
    /* Called for each write, and again in reverse if its commit fails. */
    void (*changed)(json_t *before, json_t *after, gpointer data);
    /* `bytes` is about the size of the change's JSON. */
    void (*committed)(const Change *change, size_t bytes, gpointer data);
    gpointer data;
} StoreListener;

Store *store_open(const char *folder, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* The listener hears first of every stored object, as new. */
void store_listen(Store *store, const StoreListener *listener);

const char *store_id(const Store *store);
gint64 store_revision(const Store *store);
gint64 store_failed_commits(const Store *store);

json_t *store_get(const Store *store, const char *key);
json_t *store_find(const Store *store, KindId kind, const char *namespace, const char *name);

/* Ordered by namespace and name. `namespace` NULL means all. */
GPtrArray *store_list(const Store *store, KindId kind, const char *namespace);

/* Sets the object's resourceVersion and keeps a reference. */
void store_put(Store *store, json_t *object);
void store_remove(Store *store, const json_t *object);

/* On failure, every write since the last commit is undone. */
gboolean store_commit(Store *store, GError **error);
