/* An index of the links from objects to their targets. Links are derived from the stored objects
 * and never stored themselves, so an object and its claims cannot disagree. A target is an object's
 * key, or the name of another claimable resource, such as "address/10.66.0.2". */
#pragma once

#include "api/object.h"

typedef enum {
    LINK_FOLLOWS = 1 << 0, /* The source is enqueued when the target changes or is released. */
    LINK_HOLDS = 1 << 1,   /* A claim, which blocks deletion. Changes enqueue the source. */
    LINK_OWNED_BY = 1 << 2,
    LINK_INDEXED = 1 << 3, /* Only lets the source be listed by the target, without a scan. */
} LinkType;

/* Maps each target to its LinkTypes. */
typedef GHashTable Links;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Links, g_hash_table_unref)

Links *links_new(void);

/* Takes ownership of `target`. */
void links_add(Links *links, LinkType type, char *target);
/* Adds LINK_FOLLOWS for each reference in the object's spec, unless it already holds the target. */
void links_follow_references(Links *links, AnyObject any);
unsigned links_types(Links *links, const char *target);

typedef struct Relations Relations;

Relations *relations_new(void);
void relations_free(Relations *relations);

/* `types` 0 removes the link. */
void relations_set(Relations *relations, const char *source, const char *target, unsigned types);

/* Returns the sorted keys of the objects that have a link of any of these types to `target`. */
GPtrArray *relations_sources(const Relations *relations, const char *target, unsigned types);
GPtrArray *relations_first_sources(const Relations *relations, const char *target, unsigned types,
                                   unsigned max);

/* Counts the objects that hold `target`. */
unsigned relations_count(const Relations *relations, const char *target);

/* Checks whether any object other than `source` holds `target`. `source` may be NULL. */
gboolean relations_is_taken(const Relations *relations, const char *target, const char *source);
