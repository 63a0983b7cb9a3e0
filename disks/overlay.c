#include "disks/overlay.h"

#include "base/error.h"

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum {
    MAX_COVERED_NAMES = 10000,
};

Overlay *overlay_new(const char *path)
{
    Overlay *overlay = g_new0(Overlay, 1);
    overlay->path = g_strdup(path);
    overlay->covered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    overlay->links = g_ptr_array_new_with_free_func(g_free);
    return overlay;
}

void overlay_free(Overlay *overlay)
{
    g_free(overlay->path);
    g_hash_table_unref(overlay->covered);
    g_ptr_array_unref(overlay->links);
    g_free(overlay);
}

/* Whether `name` is the overlay's path or a directory above it. */
static gboolean is_on_path(const Overlay *overlay, const char *name)
{
    size_t length = strlen(name);
    return g_str_has_prefix(overlay->path, name) &&
           (length == 1 || !overlay->path[length] || overlay->path[length] == '/');
}

static gboolean is_child(const Overlay *overlay, const char *name)
{
    g_autofree char *directory = g_path_get_dirname(name);
    return g_str_equal(directory, overlay->path);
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

static gboolean concerns(const char *name, gpointer overlay)
{
    g_autofree char *removed = whited_out(name);
    return is_child(overlay, name) || is_on_path(overlay, removed ? removed : name);
}

static void note_link(Overlay *overlay, const TarEntry *link)
{
    /* A second name for a file beside it is not a second disk. */
    if (is_child(overlay, link->name) && is_child(overlay, link->target))
        return;
    const char *rest = is_on_path(overlay, link->name) ? overlay->path + strlen(link->name) : "";
    char *target = g_build_filename(link->target, rest, NULL);
    if (g_ptr_array_find_with_equal_func(overlay->links, target, g_str_equal, NULL))
        g_free(target);
    else
        g_ptr_array_add(overlay->links, target);
}

static gboolean shows(Overlay *overlay, const TarEntry *entry)
{
    g_autofree char *removed = whited_out(entry->name);
    if (removed || g_hash_table_contains(overlay->covered, entry->name))
        return FALSE;
    if (entry->target)
        note_link(overlay, entry);
    return is_child(overlay, entry->name) || g_str_equal(entry->name, overlay->path);
}

/* A whiteout applies only to the layers below its own, so this comes after `shows`. */
static void cover(Overlay *overlay, const TarEntry *entry)
{
    char *removed = whited_out(entry->name);
    if (removed ? is_on_path(overlay, removed)
                : is_on_path(overlay, entry->name) && entry->kind != TAR_DIRECTORY)
        overlay->is_opaque = TRUE;
    g_hash_table_add(overlay->covered, removed ? removed : g_strdup(entry->name));
    /* A layer need not have an entry for the directory that it writes to. */
    if (is_child(overlay, entry->name))
        g_hash_table_add(overlay->covered, g_strdup(overlay->path));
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
