#include "agent/apiserver/listing.h"

#include "api/columns.h"
#include "api/unstructured.h"

enum {
    MAX_OBJECTS_PER_READ = 32,
    /* A long selector takes seconds for a full store, so the matching is spread out too. */
    MAX_CANDIDATES_PER_READ = 512,
};

typedef struct {
    Scope scope;
    GArray *columns;    /* For a Table. */
    GPtrArray *objects; /* NULL once the last object is in `chunk`. */
    guint next, listed;
    Chunk chunk;
} Listing;

static void fill_chunk(Listing *listing)
{
    g_autoptr(GString) more = g_string_new(NULL);
    guint end = MIN(listing->next + MAX_CANDIDATES_PER_READ, listing->objects->len);
    guint max_listed = listing->listed + MAX_OBJECTS_PER_READ;
    while (listing->next < end && listing->listed < max_listed &&
           more->len < BODY_STREAM_BLOCK_BYTES) {
        const Object *object = listing->objects->pdata[listing->next++];
        if (!scope_matches(&listing->scope, object))
            continue;
        g_autoptr(json_t) presented = scope_present(&listing->scope, object);
        g_autoptr(json_t) row = listing->columns
                                    ? columns_row(listing->columns, presented, listing->scope.table)
                                    : NULL;
        g_autofree char *text = json_print(row ? row : presented);
        g_string_append(g_string_append(more, listing->listed++ ? "," : ""), text);
    }
    if (listing->next == listing->objects->len) {
        g_string_append(more, "]}\n");
        g_clear_pointer(&listing->objects, g_ptr_array_unref);
    }
    /* A read must return something even if no object matched, and JSON allows a space. */
    chunk_set(&listing->chunk, more->len ? more->str : " ");
}

static gssize listing_read(gpointer data, char *buffer, size_t size)
{
    Listing *listing = data;
    if (chunk_is_sent(&listing->chunk) && listing->objects)
        fill_chunk(listing);
    return chunk_send(&listing->chunk, buffer, size);
}

static gboolean listing_is_ready(gpointer data G_GNUC_UNUSED)
{
    return TRUE;
}

static void listing_end(gpointer data)
{
    g_clear_pointer(&((Listing *)data)->objects, g_ptr_array_unref);
}

static void listing_free(gpointer data)
{
    Listing *listing = data;
    listing_end(listing);
    scope_clear(&listing->scope);
    g_clear_pointer(&listing->columns, g_array_unref);
    chunk_clear(&listing->chunk);
    g_free(listing);
}

/* Returns the response without its items or rows. */
static json_t *new_head(const Scope *scope, gint64 revision)
{
    if (scope->table) {
        json_t *table = columns_table(scope->kind, NULL, revision, scope->table);
        json_object_del(table, "rows");
        return table;
    }
    g_autofree char *api_version = kind_api_version(scope->kind, scope->version);
    json_t *list =
        json_pack("{s:s, s:s+}", "apiVersion", api_version, "kind", scope->kind->name, "List");
    unstructured_set_version(list, revision);
    return list;
}

BodyStream listing_new(const Store *store, Scope *scope)
{
    static const BodyStreamOps ops = { listing_is_ready, listing_read, listing_end, listing_free };
    g_autoptr(json_t) head = new_head(scope, store_revision(store));
    g_autofree char *text = json_print(head);
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){ *scope, scope->table ? columns_of(scope->kind) : NULL,
                          scope_candidates(scope, store) };
    *strrchr(text, '}') = ',';
    g_autofree char *start = g_strconcat(text, scope->table ? "\"rows\":[" : "\"items\":[", NULL);
    chunk_set(&listing->chunk, start);
    *scope = (Scope){ 0 };
    return (BodyStream){ &ops, listing };
}
