/* The object store: all objects in memory, backed by the database. A write is visible at once, and
 * persists if the next store_commit succeeds. Commit before returning to the main loop.
 *
 * Never modify a stored object; write a copy. The objects that the getters return are borrowed
 * until the commit that replaces or removes them. */
#pragma once

#include "agent/store/database.h"
#include "api/object.h"

typedef struct Store Store;

typedef struct {
    gint64 revision; /* Increases by one with each change. */
    Object *before;  /* NULL for a new object. */
    Object *after;   /* NULL for a removed object. */
} Change;

void change_clear(gpointer data);

typedef struct {
    /* Called for each write, and again in reverse if its commit fails. */
    void (*changed)(const Object *before, const Object *after, gpointer data);
    void (*committed)(const Change *change, gpointer data);
    gpointer data;
    /* May be NULL. store_listen calls it for each stored object, before `changed`. */
    void (*found)(const Object *object, gpointer data);
} StoreListener;

Store *store_open(const char *dir, DatabaseOrigin origin, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Sets the listener, and reports every stored object to it as new. */
void store_listen(Store *store, const StoreListener *listener);

const char *store_id(const Store *store);
gint64 store_revision(const Store *store);
gint64 store_failed_commits(const Store *store);

typedef struct {
    size_t objects;
    size_t bytes; /* The size of their JSON, as of the last commit. */
} StoreSize;

StoreSize store_size(const Store *store);

/* Returns the size of a committed object's JSON, or 0 for NULL. */
size_t stored_bytes(const Object *object);

const Object *store_get(const Store *store, const char *key);
const Object *store_find(const Store *store, KindId kind, const char *namespace, const char *name);

/* Returns the only Host object, or NULL before it is created. */
const Host *store_host(const Store *store);

/* Returns the objects sorted by namespace and name. A NULL `namespace` means all. */
GPtrArray *store_list(const Store *store, KindId kind, const char *namespace);

/* Returns the next key of this kind after `key`, or NULL. A NULL `key` gives the first. */
const char *store_next_key(const Store *store, KindId kind, const char *key);
gboolean store_has(const Store *store, const char *key);

/* Sets the object's resourceVersion and keeps a reference. Do not modify it afterwards. */
void store_put(Store *store, MutableObject any);
void store_remove(Store *store, AnyObject any);

/* Advances the revision by `count`. The store must have no listener. */
void store_skip_revisions(Store *store, gint64 count);

/* On failure, every write since the last commit is undone. */
gboolean store_commit(Store *store, GError **error);
