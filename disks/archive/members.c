#include "disks/archive/members.h"

#include "base/error.h"
#include "base/text.h"

enum {
    MAX_LISTING_BYTES = 16 * 1024 * 1024,
    /* Each search reads the archive's headers again. */
    MAX_LINK_SEARCHES = 64,
};

typedef struct {
    const char *path;
    GCancellable *cancellable;
    GHashTable *by_name;
    size_t bytes;
    unsigned link_searches;
} Listing;

static void member_free(gpointer data)
{
    ArchiveMember *member = data;
    g_free(member->entry.name);
    g_free(member->entry.target);
    g_free(member);
}

static void copy_all_but_name(TarEntry *entry, const TarEntry *from)
{
    g_free(entry->target);
    *entry = (TarEntry){ from->position, from->kind, entry->name, g_strdup(from->target),
                         from->size_bytes };
}

/* The link's target may have been filtered out, so this reads the archive again. */
static gboolean search_link_target(Listing *listing, TarEntry *link, GError **error)
{
    g_autofree char *target = g_strdup(link->target);
    gint64 end = link->position;
    g_autoptr(Tar) tar = tar_open(listing->path, listing->cancellable, error);
    for (const TarEntry *entry; tar && tar_next(tar, &entry, error);) {
        if (!entry || entry->position == end)
            return link->kind != TAR_HARD_LINK || link->position == end ||
                   ++listing->link_searches > MAX_LINK_SEARCHES ||
                   search_link_target(listing, link, error);
        if (g_str_equal(entry->name, target))
            copy_all_but_name(link, entry);
    }
    return FALSE;
}

static gboolean add(Listing *listing, const TarEntry *entry, GError **error)
{
    listing->bytes +=
        sizeof(ArchiveMember) + strlen(entry->name) + (entry->target ? strlen(entry->target) : 0);
    const ArchiveMember *linked =
        entry->kind == TAR_HARD_LINK ? g_hash_table_lookup(listing->by_name, entry->target) : NULL;
    gboolean needs_search = entry->kind == TAR_HARD_LINK && !linked;
    listing->link_searches += needs_search ? 1 : 0;
    if (listing->bytes > MAX_LISTING_BYTES || listing->link_searches > MAX_LINK_SEARCHES)
        return fail(
            error, ERROR_INVALID,
            "the tar archive has too many files to search for a disk; give the disk itself");

    ArchiveMember *member = g_new0(ArchiveMember, 1);
    member->entry.name = g_strdup(entry->name);
    copy_all_but_name(&member->entry, linked ? &linked->entry : entry);
    g_hash_table_replace(listing->by_name, member->entry.name, member);
    return !needs_search || search_link_target(listing, &member->entry, error);
}

static gboolean read_names(Listing *listing, ArchiveMemberFilter filter, gpointer data,
                           GError **error)
{
    g_autoptr(Tar) tar = tar_open(listing->path, listing->cancellable, error);
    for (const TarEntry *entry; tar && tar_next(tar, &entry, error);) {
        if (!entry)
            return TRUE;
        if (filter(entry, data) && !add(listing, entry, error))
            break;
    }
    return FALSE;
}

static gboolean classify_files(const Listing *listing, GPtrArray *members, GError **error)
{
    g_autoptr(Tar) tar = tar_open(listing->path, listing->cancellable, error);
    g_autofree guint8 *head = g_malloc(CANDIDATE_HEAD_BYTES);
    gint64 position = -1;
    for (guint i = 0; tar && i < members->len; i++) {
        ArchiveMember *member = members->pdata[i];
        const TarEntry *file = &member->entry, *skipped;
        size_t length = (size_t)MIN(file->size_bytes, CANDIDATE_HEAD_BYTES);
        if (file->kind != TAR_FILE)
            continue;
        while (position < file->position)
            if (!tar_next(tar, &skipped, error) ||
                (++position == file->position && !tar_read_head(tar, head, length, error)))
                return FALSE;
        member->file_class = candidate_classify(file->name, head, length, file->size_bytes);
    }
    return tar != NULL;
}

static int compare_members(gconstpointer a, gconstpointer b)
{
    const TarEntry *first = &(*(ArchiveMember *const *)a)->entry,
                   *second = &(*(ArchiveMember *const *)b)->entry;
    return first->position == second->position  ? strcmp(first->name, second->name)
           : first->position < second->position ? -1
                                                : 1;
}

GPtrArray *archive_members_list(const char *path, ArchiveMemberFilter filter, gpointer data,
                                GCancellable *cancellable, GError **error)
{
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, member_free);
    Listing listing = { path, cancellable, by_name };
    if (!read_names(&listing, filter, data, error))
        return NULL;

    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(member_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_name);
    for (gpointer member; g_hash_table_iter_next(&each, NULL, &member);) {
        g_ptr_array_add(members, member);
        g_hash_table_iter_steal(&each);
    }
    g_ptr_array_sort(members, compare_members);
    return classify_files(&listing, members, error) ? g_steal_pointer(&members) : NULL;
}

GPtrArray *archive_members_disks(const GPtrArray *members)
{
    GPtrArray *disks = g_ptr_array_new();
    gint64 last = -1;
    for (guint i = 0; i < members->len; i++) {
        ArchiveMember *member = members->pdata[i];
        if (!member->file_class.may_be_disk || member->entry.position == last)
            continue;
        last = member->entry.position;
        g_ptr_array_add(disks, member);
    }
    return disks;
}

char *archive_member_label(const ArchiveMember *member)
{
    return text_quote(member->entry.name + 1);
}

void archive_members_describe(const GPtrArray *members, GPtrArray *texts)
{
    for (guint i = 0; i < members->len; i++) {
        const ArchiveMember *member = members->pdata[i];
        if (member->entry.kind == TAR_DIRECTORY)
            continue;
        g_autofree char *label = archive_member_label(member);
        const char *type = member->entry.target ? "a link" : member->file_class.description;
        g_ptr_array_add(texts, g_strdup_printf("%s (%s)", label, type ? type : "a special file"));
    }
}
