#pragma once

#include "cluster/objects/names.h"
#include "cluster/runtime/stream.h"

/* Some objects of one kind, kept up to date by a list and a watch. It lists again after any
 * failure, as the server may have come back with other contents.
 *
 * Objects are known by cluster_key. Each is borrowed until the next streams_serve, and is never
 * changed. */
typedef struct Informer Informer;

typedef struct {
    const Kind *kind;
    const char *namespace;
    const char *labels, *fields; /* Selectors. */
    /* For each change, by anyone. One of the two may be NULL. It may only queue work. */
    void (*changed)(const json_t *before, const json_t *after, gpointer data);
    /* After each list, and each failure. */
    void (*settled)(gpointer data);
    gpointer data;
    /* What informer_group finds the object by, or NULL. */
    const char *(*group_of)(const json_t *object);
    /* Drops what nobody reads. */
    void (*trim)(json_t *object);
    gboolean fails_quietly;
} InformerSettings;

Informer *informer_new(Streams *streams, Remote *remote, InformerSettings settings);
void informer_free(gpointer data);

/* Whether it has listed, and has not failed since. */
gboolean informer_is_live(const Informer *informer);
/* Why it is not live, or NULL before its first answer. */
const GError *informer_failure(const Informer *informer);

json_t *informer_get(const Informer *informer, const char *key);
/* By key. A write changes it, so a walk that writes takes a json_copy. */
json_t *informer_all(const Informer *informer);
/* A new array. */
json_t *informer_group(const Informer *informer, const char *group);

/* As those of Remote, but the mirror has the outcome at once. */
json_t *informer_create(Informer *informer, const json_t *object, GError **error);
json_t *informer_update(Informer *informer, const json_t *before, const json_t *after,
                        GError **error);
gboolean informer_delete(Informer *informer, const json_t *object, GError **error);
