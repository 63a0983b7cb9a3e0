#pragma once

#include "agent/store/database.h"
#include "agent/store/packed.h"

/* Every object, in memory, with a database under it. A write shows at once, and lasts if the next
 * store_commit succeeds; whoever writes commits before it returns to the main loop.
 *
 * A stored object is never changed: write a copy. What the readers return is borrowed until the
 * caller returns to the main loop. */
typedef struct Store Store;

typedef struct {
    gint64 revision; /* Each change has the next number. */
    Packed *before;  /* NULL for a new object. */
    Packed *after;   /* NULL for a removed one. */
} Change;

void change_clear(gpointer data);

typedef struct {
    /* Called for each write, and again in reverse if its commit fails. */
    void (*changed)(json_t *before, json_t *after, gpointer data);
    void (*committed)(const Change *change, gpointer data);
    gpointer data;
    /* May be NULL. Called for each object that was stored, before `changed` is. */
    void (*found)(json_t *object, gpointer data);
} StoreListener;

Store *store_open(const char *dir, DatabaseOrigin origin, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* The listener hears first of every stored object, as new, and has each only for that call. Nobody
 * may be borrowing one. */
void store_listen(Store *store, const StoreListener *listener);

const char *store_id(const Store *store);
gint64 store_revision(const Store *store);
gint64 store_failed_commits(const Store *store);

typedef struct {
    size_t objects;
    size_t bytes; /* Of their JSON, as of the last commit. */
} StoreSize;

StoreSize store_size(const Store *store);

json_t *store_get(const Store *store, const char *key);
json_t *store_find(const Store *store, KindId kind, const char *namespace, const char *name);

/* The one Host object, or NULL before it is created. */
json_t *store_host(const Store *store);

/* Ordered by namespace and name. `namespace` NULL means all. */
GPtrArray *store_list(const Store *store, KindId kind, const char *namespace);

/* Those of a kind that have one of these keys at some depth, and perhaps others. The rest stay
 * packed, so use it where few of many objects matter. */
GPtrArray *store_list_having(const Store *store, KindId kind, const char *const *keys);

/* Shows each object of a kind in order, and only for that call, so that they take little memory. */
void store_walk(const Store *store, KindId kind, void (*visit)(json_t *object, gpointer data),
                gpointer data);

/* As store_list, but references to each Packed. `name` NULL means all. */
GPtrArray *store_list_packed(const Store *store, KindId kind, const char *namespace,
                             const char *name);

/* The first key of this kind after `key`, or NULL. `key` NULL gives the first of all. */
const char *store_next_key(const Store *store, KindId kind, const char *key);
gboolean store_has(const Store *store, const char *key);

/* Sets the object's resourceVersion and keeps a reference. */
void store_put(Store *store, json_t *object);
void store_remove(Store *store, const json_t *object);

/* The next write's revision is this much higher. Not for a store with a listener. */
void store_skip_revisions(Store *store, gint64 count);

/* On failure, every write since the last commit is undone. */
gboolean store_commit(Store *store, GError **error);
