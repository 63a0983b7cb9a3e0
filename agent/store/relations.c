#include "agent/store/relations.h"

#include "api/references.h"
#include "base/shared_text.h"

typedef struct {
    const char *target, *source; /* Shared text. */
    unsigned types;
} Link;

struct Relations {
    GTree *links; /* Sorted by target and then by source, so a target's sources are adjacent. */
};

Links *links_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void links_add(Links *links, LinkType type, char *target)
{
    g_hash_table_insert(links, target, GUINT_TO_POINTER(links_types(links, target) | type));
}

void links_follow_references(Links *links, AnyObject any)
{
    g_autoptr(GArray) references = object_references(any);
    for (guint i = 0; i < references->len; i++) {
        const Reference *to = &g_array_index(references, Reference, i);
        g_autofree char *key = object_key_for(to->kind->id, to->namespace, to->name);
        if (!to->in_status && (to->namespace || !to->kind->namespaced) &&
            !(links_types(links, key) & LINK_HOLDS))
            links_add(links, LINK_FOLLOWS, g_steal_pointer(&key));
    }
}

unsigned links_types(Links *links, const char *target)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(links, target));
}

static int compare_links(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Link *first = a, *second = b;
    int order = strcmp(first->target, second->target);
    return order ? order : strcmp(first->source, second->source);
}

static void link_free(gpointer data)
{
    Link *link = data;
    shared_text_unref(link->target);
    shared_text_unref(link->source);
    g_free(link);
}

Relations *relations_new(void)
{
    Relations *relations = g_new(Relations, 1);
    relations->links = g_tree_new_full(compare_links, NULL, link_free, NULL);
    return relations;
}

void relations_free(Relations *relations)
{
    g_tree_unref(relations->links);
    g_free(relations);
}

void relations_set(Relations *relations, const char *source, const char *target, unsigned types)
{
    g_tree_remove(relations->links, &(Link){ target, source });
    if (!types)
        return;
    Link *link = g_new(Link, 1);
    *link = (Link){ shared_text_new(target), shared_text_new(source), types };
    g_tree_insert(relations->links, link, NULL);
}

GPtrArray *relations_first_sources(const Relations *relations, const char *target, unsigned types,
                                   unsigned max)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func((GDestroyNotify)shared_text_unref);
    for (GTreeNode *node = g_tree_lower_bound(relations->links, &(Link){ target, "" });
         node && keys->len < max; node = g_tree_node_next(node)) {
        const Link *link = g_tree_node_key(node);
        if (!g_str_equal(link->target, target))
            break;
        if (link->types & types)
            g_ptr_array_add(keys, (gpointer)shared_text_ref(link->source));
    }
    return keys;
}

GPtrArray *relations_sources(const Relations *relations, const char *target, unsigned types)
{
    return relations_first_sources(relations, target, types, G_MAXUINT);
}

unsigned relations_count(const Relations *relations, const char *target)
{
    g_autoptr(GPtrArray) holders = relations_sources(relations, target, LINK_HOLDS);
    return holders->len;
}

gboolean relations_is_taken(const Relations *relations, const char *target, const char *source)
{
    g_autoptr(GPtrArray) holders = relations_first_sources(relations, target, LINK_HOLDS, 2);
    return holders->len > 1 || (holders->len == 1 && g_strcmp0(holders->pdata[0], source) != 0);
}
