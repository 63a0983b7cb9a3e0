#pragma once

#include "cluster/objects/names.h"
#include "cluster/runtime/stream.h"

/* Some objects of one kind, kept up to date by a list and a watch. It lists again after any
 * failure, as the server may have come back with other contents.
 *
 * Objects are known by cluster_key. Each is borrowed until the next streams_serve, and is never
 * changed. */
typedef struct Mirror Mirror;

typedef struct {
    const Kind *kind;
    const char *namespace;
    const char *labels, *fields; /* Selectors. */
    /* For each change, by anyone. One of the two may be NULL. It may only queue work. */
    void (*changed)(const json_t *before, const json_t *after, gpointer data);
    /* After each list, and each failure. */
    void (*settled)(gpointer data);
    gpointer data;
    /* What mirror_group finds the object by, or NULL. */
    const char *(*group_of)(const json_t *object);
    /* Drops what nobody reads. */
    void (*trim)(json_t *object);
    gboolean fails_quietly;
} MirrorSettings;

Mirror *mirror_new(Streams *streams, Remote *remote, MirrorSettings settings);
void mirror_free(gpointer data);

/* Whether it has listed, and has not failed since. */
gboolean mirror_is_live(const Mirror *mirror);
/* Why it is not live, or NULL before its first answer. */
const GError *mirror_failure(const Mirror *mirror);

json_t *mirror_get(const Mirror *mirror, const char *key);
/* By key. A write changes it, so a walk that writes takes a json_copy. */
json_t *mirror_all(const Mirror *mirror);
/* A new array. */
json_t *mirror_group(const Mirror *mirror, const char *group);

/* As those of Remote, but the mirror has the outcome at once. */
json_t *mirror_create(Mirror *mirror, const json_t *object, GError **error);
json_t *mirror_update(Mirror *mirror, const json_t *before, const json_t *after, GError **error);
gboolean mirror_delete(Mirror *mirror, const json_t *object, GError **error);
