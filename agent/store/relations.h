#pragma once

#include "base/json.h"

/* Who refers to what. Links are derived from the stored objects and never stored themselves, so an
 * object and its claims cannot disagree. A target is an object's key, or the name of something else
 * that can be claimed, such as "address/10.66.0.2". */
typedef enum {
    LINK_FOLLOWS = 1 << 0, /* The source is woken when the target changes or comes free. */
    LINK_HOLDS = 1 << 1,   /* The same, and the target cannot be deleted or claimed. */
    LINK_OWNED_BY = 1 << 2,
} LinkType;

/* Maps each target to its LinkTypes. */
typedef GHashTable Links;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Links, g_hash_table_unref)

Links *links_new(void);

/* Takes over `target`. */
void links_add(Links *links, LinkType type, char *target);
unsigned links_types(Links *links, const char *target);

typedef struct Relations Relations;

Relations *relations_new(void);
void relations_free(Relations *relations);

/* `types` 0 removes the link. */
void relations_set(Relations *relations, const char *source, const char *target, unsigned types);

/* The keys of the objects with a link of any of these types to `target`, sorted. */
GPtrArray *relations_sources(const Relations *relations, const char *target, unsigned types);
GPtrArray *relations_first_sources(const Relations *relations, const char *target, unsigned types,
                                   unsigned max);

/* How many objects hold `target`. */
unsigned relations_count(const Relations *relations, const char *target);

/* Whether any object but `source` holds `target`. `source` may be NULL. */
gboolean relations_is_taken(const Relations *relations, const char *target, const char *source);
