#include "disks/image/overlay.h"

#include "base/error.h"
#include "base/text.h"

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum {
    MAX_COVERED_NAMES = 10000,
    MAX_NAME_BYTES = 4096,
};

Overlay *overlay_new(const char *path)
{
    Overlay *overlay = g_new0(Overlay, 1);
    overlay->path = g_strdup(path);
    overlay->covered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    overlay->sealed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    overlay->links = g_ptr_array_new_with_free_func(g_free);
    return overlay;
}

void overlay_free(Overlay *overlay)
{
    g_free(overlay->path);
    g_hash_table_unref(overlay->covered);
    g_hash_table_unref(overlay->sealed);
    g_free(overlay->unreadable_layer);
    g_ptr_array_unref(overlay->links);
    g_free(overlay);
}

static gboolean lies_in(const char *name, const char *directory)
{
    size_t length = strlen(directory);
    return g_str_has_prefix(name, directory) &&
           (length == 1 || !name[length] || name[length] == '/');
}

/* Whether `name` is the overlay's path or a directory above it. */
static gboolean is_on_path(const Overlay *overlay, const char *name)
{
    return lies_in(overlay->path, name);
}

gboolean overlay_contains(const Overlay *overlay, const char *name)
{
    return lies_in(name, overlay->path);
}

/* The name that a whiteout removes, which for an opaque one is its directory. Else NULL. */
static char *whited_out(const char *name)
{
    const char *base = strrchr(name, '/') + 1;
    if (!g_str_has_prefix(base, WHITEOUT))
        return NULL;
    g_autofree char *directory = g_path_get_dirname(name);
    return g_build_filename(
        directory, g_str_equal(base, OPAQUE_WHITEOUT) ? NULL : base + strlen(WHITEOUT), NULL);
}

static gboolean concerns(const TarEntry *entry, gpointer overlay)
{
    /* No runtime can create a longer name, and each directory in it costs a lookup. */
    if (strlen(entry->name) > MAX_NAME_BYTES)
        return FALSE;
    g_autofree char *removed = whited_out(entry->name);
    return overlay_contains(overlay, entry->name) ||
           is_on_path(overlay, removed ? removed : entry->name);
}

static void note_link(Overlay *overlay, const TarEntry *link)
{
    /* The target shows by its own name. */
    if (!is_on_path(overlay, link->name) && overlay_contains(overlay, link->target))
        return;
    const char *rest = is_on_path(overlay, link->name) ? overlay->path + strlen(link->name) : "";
    text_array_add_unique(overlay->links, g_build_filename(link->target, rest, NULL));
}

static gboolean is_hidden(const Overlay *overlay, const char *name)
{
    g_autofree char *directory = g_strdup(name);
    for (char *slash; (slash = strrchr(directory, '/'));) {
        *slash = '\0';
        if (g_hash_table_contains(overlay->sealed, *directory ? directory : "/"))
            return TRUE;
    }
    return g_hash_table_contains(overlay->covered, name);
}

static gboolean shows(Overlay *overlay, const TarEntry *entry)
{
    g_autofree char *removed = whited_out(entry->name);
    if (removed || is_hidden(overlay, entry->name))
        return FALSE;
    if (entry->target)
        note_link(overlay, entry);
    return overlay_contains(overlay, entry->name);
}

/* A whiteout applies only to the layers below its own, so this comes after `shows`. */
static void cover(Overlay *overlay, const TarEntry *entry)
{
    g_autofree char *removed = whited_out(entry->name);
    const char *name = removed ? removed : entry->name;
    if (removed || entry->kind != TAR_DIRECTORY) {
        g_hash_table_add(overlay->sealed, g_strdup(name));
        overlay->is_opaque |= is_on_path(overlay, name);
    }
    g_hash_table_add(overlay->covered, g_strdup(name));
    /* A layer need not have an entry for the directory that it writes to. */
    if (overlay_contains(overlay, entry->name)) {
        g_hash_table_add(overlay->covered, g_strdup(overlay->path));
        g_hash_table_add(overlay->covered, g_path_get_dirname(entry->name));
    }
}

GPtrArray *overlay_apply(Overlay *overlay, const char *layer_path, GCancellable *cancellable,
                         GError **error)
{
    g_autoptr(GPtrArray) members = members_list(layer_path, concerns, overlay, cancellable, error);
    if (!members)
        return NULL;
    if (g_hash_table_size(overlay->covered) + members->len > MAX_COVERED_NAMES) {
        fail(error, ERROR_INVALID,
             "the container image has too many files beside its disk; keep only the disk in /disk");
        return NULL;
    }

    g_autofree gboolean *is_shown = g_new(gboolean, members->len + 1);
    for (guint i = 0; i < members->len; i++)
        is_shown[i] = shows(overlay, &((Member *)members->pdata[i])->entry);
    for (guint i = members->len; i-- > 0;) {
        cover(overlay, &((Member *)members->pdata[i])->entry);
        if (!is_shown[i])
            g_ptr_array_remove_index(members, i);
    }
    return g_steal_pointer(&members);
}
