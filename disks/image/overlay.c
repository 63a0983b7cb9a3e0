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

static gboolean is_under(const char *name, const char *directory)
{
    size_t length = strlen(directory);
    return g_str_has_prefix(name, directory) &&
           (length == 1 || !name[length] || name[length] == '/');
}

/* Checks whether `name` is the overlay's path or a directory above it. */
static gboolean is_on_path(const Overlay *overlay, const char *name)
{
    return is_under(overlay->path, name);
}

gboolean overlay_contains(const Overlay *overlay, const char *name)
{
    return is_under(name, overlay->path);
}

/* Returns the name that a whiteout removes (for an opaque whiteout, its directory), or NULL. */
static char *whiteout_target(const char *name)
{
    const char *base = strrchr(name, '/') + 1;
    if (!g_str_has_prefix(base, WHITEOUT))
        return NULL;
    g_autofree char *directory = g_path_get_dirname(name);
    return g_build_filename(
        directory, g_str_equal(base, OPAQUE_WHITEOUT) ? NULL : base + strlen(WHITEOUT), NULL);
}

static gboolean is_relevant(const TarEntry *entry, gpointer overlay)
{
    /* No runtime can create a longer name, and each directory in it costs a lookup. */
    if (strlen(entry->name) > MAX_NAME_BYTES)
        return FALSE;
    g_autofree char *removed = whiteout_target(entry->name);
    return overlay_contains(overlay, entry->name) ||
           is_on_path(overlay, removed ? removed : entry->name);
}

static void add_link(Overlay *overlay, const TarEntry *link)
{
    /* The target is inside the overlay's path, so it is found under its own name. */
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

static gboolean check_visible(Overlay *overlay, const TarEntry *entry)
{
    g_autofree char *removed = whiteout_target(entry->name);
    if (removed || is_hidden(overlay, entry->name))
        return FALSE;
    if (entry->target)
        add_link(overlay, entry);
    return overlay_contains(overlay, entry->name);
}

/* A whiteout applies only to lower layers, so call this after check_visible. */
static void cover(Overlay *overlay, const TarEntry *entry)
{
    g_autofree char *removed = whiteout_target(entry->name);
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
    g_autoptr(GPtrArray) members =
        archive_members_list(layer_path, is_relevant, overlay, cancellable, error);
    if (!members)
        return NULL;
    if (g_hash_table_size(overlay->covered) + members->len > MAX_COVERED_NAMES) {
        fail(error, ERROR_INVALID,
             "the container image has too many files beside its disk; keep only the disk in /disk");
        return NULL;
    }

    g_autofree gboolean *is_visible = g_new(gboolean, members->len + 1);
    for (guint i = 0; i < members->len; i++)
        is_visible[i] = check_visible(overlay, &((ArchiveMember *)members->pdata[i])->entry);
    for (guint i = members->len; i-- > 0;) {
        cover(overlay, &((ArchiveMember *)members->pdata[i])->entry);
        if (!is_visible[i])
            g_ptr_array_remove_index(members, i);
    }
    return g_steal_pointer(&members);
}
