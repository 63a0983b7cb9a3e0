/* The object store: all objects in memory, backed by the database. A write is visible at once, and
 * persists if the next store_commit succeeds. Commit before returning to the main loop.
 *
 * Never modify a stored object; write a copy. The objects that the getters return are borrowed
 * until the caller returns to the main loop. */
#pragma once

#include "agent/store/database.h"
#include "agent/store/packed.h"

typedef struct Store Store;

typedef struct {
    gint64 revision; /* Increases by one with each change. */
    Packed *before;  /* NULL for a new object. */
    Packed *after;   /* NULL for a removed object. */
} Change;

void change_clear(gpointer data);

typedef struct {
    /* Called for each write, and again in reverse if its commit fails. */
    void (*changed)(json_t *before, json_t *after, gpointer data);
    void (*committed)(const Change *change, gpointer data);
    gpointer data;
    /* May be NULL. store_listen calls it for each stored object, before `changed`. */
    void (*found)(json_t *object, gpointer data);
} StoreListener;

Store *store_open(const char *dir, DatabaseOrigin origin, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Sets the listener, and reports every stored object to it as new. Each object is valid only during
 * its callback. No object may be borrowed when this is called. */
void store_listen(Store *store, const StoreListener *listener);

const char *store_id(const Store *store);
gint64 store_revision(const Store *store);
gint64 store_failed_commits(const Store *store);

typedef struct {
    size_t objects;
    size_t bytes; /* The size of their JSON, as of the last commit. */
} StoreSize;

StoreSize store_size(const Store *store);

json_t *store_get(const Store *store, const char *key);
json_t *store_find(const Store *store, KindId kind, const char *namespace, const char *name);

/* Returns the only Host object, or NULL before it is created. */
json_t *store_host(const Store *store);

/* Returns the objects sorted by namespace and name. A NULL `namespace` means all. */
GPtrArray *store_list(const Store *store, KindId kind, const char *namespace);

/* Returns the objects of a kind that have one of these keys at any depth, and possibly others. The
 * rest stay compressed, so use it when few of many objects matter. */
GPtrArray *store_list_having(const Store *store, KindId kind, const char *const *keys);

/* Calls `callback` for each object of a kind in order. Each is valid only during its call. */
void store_walk(const Store *store, KindId kind, void (*callback)(json_t *object, gpointer data),
                gpointer data);

/* Like store_list, but returns a reference to each Packed. A NULL `name` means all. */
GPtrArray *store_list_packed(const Store *store, KindId kind, const char *namespace,
                             const char *name);

/* Returns the next key of this kind after `key`, or NULL. A NULL `key` gives the first. */
const char *store_next_key(const Store *store, KindId kind, const char *key);
gboolean store_has(const Store *store, const char *key);

/* Sets the object's resourceVersion and keeps a reference. */
void store_put(Store *store, json_t *object);
void store_remove(Store *store, const json_t *object);

/* Advances the revision by `count`. The store must have no listener. */
void store_skip_revisions(Store *store, gint64 count);

/* On failure, every write since the last commit is undone. */
gboolean store_commit(Store *store, GError **error);
