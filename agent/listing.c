#include "agent/listing.h"

enum {
    MOST_OBJECTS_IN_A_READ = 32,
};

typedef struct {
    Scope scope;
    GPtrArray *candidates; /* NULL once the last is in `text`. */
    guint next, listed;
    GString *text;
    size_t sent;
} Listing;

static void write_more(Listing *listing)
{
    g_string_assign(listing->text, "");
    listing->sent = 0;
    guint end = MIN(listing->next + MOST_OBJECTS_IN_A_READ, listing->candidates->len);
    while (listing->next < end && listing->text->len < FLOW_BLOCK_BYTES) {
        json_t *object = packed_open(listing->candidates->pdata[listing->next++]);
        if (!scope_holds(&listing->scope, object))
            continue;
        g_autoptr(json_t) presented = scope_present(&listing->scope, object);
        g_autofree char *text = json_print(presented);
        g_string_append(g_string_append(listing->text, listing->listed++ ? "," : ""), text);
    }
    if (listing->next == listing->candidates->len) {
        g_string_append(listing->text, "]}\n");
        g_clear_pointer(&listing->candidates, g_ptr_array_unref);
    }
    /* JSON allows a space, and a read has to return something even if nothing matches. */
    if (!listing->text->len)
        g_string_assign(listing->text, " ");
}

static gssize listing_read(gpointer data, char *buffer, size_t size)
{
    Listing *listing = data;
    if (listing->sent == listing->text->len && listing->candidates)
        write_more(listing);
    return flow_send(listing->text, &listing->sent, buffer, size);
}

static gboolean listing_is_ready(gpointer data G_GNUC_UNUSED)
{
    return TRUE;
}

static void listing_end(gpointer data)
{
    g_clear_pointer(&((Listing *)data)->candidates, g_ptr_array_unref);
}

static void listing_free(gpointer data)
{
    Listing *listing = data;
    listing_end(listing);
    scope_clear(&listing->scope);
    g_string_free(listing->text, TRUE);
    g_free(listing);
}

Flow listing_new(const Store *store, Scope *scope)
{
    static const FlowType type = { listing_is_ready, listing_read, listing_end, listing_free };
    g_autofree char *api_version = kind_api_version(scope->kind, scope->version);
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){ *scope, scope_candidates(scope, store), .text = g_string_new(NULL) };
    g_string_printf(listing->text,
                    "{\"apiVersion\":\"%s\",\"kind\":\"%sList\",\"metadata\":{\"resourceVersion\":"
                    "\"%" G_GINT64_FORMAT "\"},\"items\":[",
                    api_version, scope->kind->name, store_revision(store));
    *scope = (Scope){ 0 };
    return (Flow){ &type, listing };
}
