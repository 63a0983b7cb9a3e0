#include "agent/relations.h"

#include "base/text.h"

struct Relations {
    GHashTable *targets; /* For each, its sources and their types. */
};

Links *links_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void links_add(Links *links, LinkType type, char *target)
{
    g_hash_table_insert(links, target, GUINT_TO_POINTER(links_types(links, target) | type));
}

unsigned links_types(Links *links, const char *target)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(links, target));
}

Relations *relations_new(void)
{
    Relations *relations = g_new(Relations, 1);
    relations->targets =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    return relations;
}

void relations_free(Relations *relations)
{
    g_hash_table_unref(relations->targets);
    g_free(relations);
}

void relations_set(Relations *relations, const char *source, const char *target, unsigned types)
{
    Links *sources = g_hash_table_lookup(relations->targets, target);
    if (!sources) {
        sources = links_new();
        g_hash_table_insert(relations->targets, g_strdup(target), sources);
    }
    if (types)
        g_hash_table_insert(sources, g_strdup(source), GUINT_TO_POINTER(types));
    else
        g_hash_table_remove(sources, source);
    if (g_hash_table_size(sources) == 0)
        g_hash_table_remove(relations->targets, target);
}

GPtrArray *relations_sources(const Relations *relations, const char *target, unsigned types)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    Links *sources = g_hash_table_lookup(relations->targets, target);
    if (!sources)
        return keys;
    GHashTableIter each;
    gpointer key, found;
    for (g_hash_table_iter_init(&each, sources); g_hash_table_iter_next(&each, &key, &found);)
        if (GPOINTER_TO_UINT(found) & types)
            g_ptr_array_add(keys, g_strdup(key));
    g_ptr_array_sort(keys, text_compare_items);
    return keys;
}

unsigned relations_count(const Relations *relations, const char *target)
{
    g_autoptr(GPtrArray) holders = relations_sources(relations, target, LINK_HOLDS);
    return holders->len;
}

gboolean relations_is_taken(const Relations *relations, const char *target, const char *source)
{
    g_autoptr(GPtrArray) holders = relations_sources(relations, target, LINK_HOLDS);
    return holders->len > 1 || (holders->len == 1 && g_strcmp0(holders->pdata[0], source) != 0);
}
