#include "disks/archive/bundle.h"

#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"

/* Where any type of archive may have a disk: in / or, like an exported containerDisk, in /disk. */
#define TOP_LEVEL_NAME "^/(disk/)?[^/]+$"

/* An archive is of one of these types if each pattern matches an entry. Such archives contain files
 * that look like disks, such as a boot loader's boot.img, but are not what the user means. */
static const struct {
    const char *patterns[2];
    const char *description;
    const char *advice;
    gboolean has_disks_anywhere;
} other_archives[] = {
    { { "^/oci-layout$", "^/index\\.json$" },
      "a saved container image",
      "push it to a registry, and use the type ContainerImage" },
    { { "^/manifest\\.json$",
        "^/(repositories|[^/]+/layer\\.tar|blobs/.+|[0-9a-f]{64}\\.(tar.*|json))$" },
      "a saved container image",
      "push it to a registry, and use the type ContainerImage" },
    { { "^/ova\\.xml$", "^/Ref:" }, "a XenServer export", "export the disk as a vhd" },
    { { "^(/[^/]+)?/(etc/(passwd|os-release|fstab|hostname)|s?bin/(sh|bash|init|busybox)|usr/"
        "(s?bin|lib)/.+)$",
        "^/" },
      "a root file system",
      "give a disk image with a boot loader",
      TRUE },
};

typedef struct {
    gboolean matched[G_N_ELEMENTS(other_archives)][2];
    int type; /* An index into other_archives, or -1. */
} ArchiveScan;

static gboolean scan_entry(const TarEntry *entry, gpointer data)
{
    const char *name = entry->name;
    ArchiveScan *scan = data;
    for (int i = 0; scan->type < 0 && i < (int)G_N_ELEMENTS(other_archives); i++) {
        for (size_t j = 0; j < 2; j++)
            scan->matched[i][j] |= text_matches(name, other_archives[i].patterns[j]);
        if (scan->matched[i][0] && scan->matched[i][1])
            scan->type = i;
    }
    return scan->type < 0 || text_matches(name, TOP_LEVEL_NAME) ||
           (other_archives[scan->type].has_disks_anywhere &&
            (entry->size_bytes >= MIN_UNNAMED_DISK_BYTES || candidate_has_disk_name(name)));
}

static gboolean has_disk_name_and_size(const ArchiveMember *member)
{
    return member->entry.size_bytes >= MIB && candidate_has_disk_name(member->entry.name);
}

/* Boot loaders ship ISOs and small files with a boot sector, so these count only at top level. */
static gboolean is_intended_disk(const ArchiveMember *member, gboolean in_any_dir)
{
    Format format = member->file_class.format;
    if (!member->file_class.is_definite_disk)
        return FALSE;
    if (text_matches(member->entry.name, TOP_LEVEL_NAME))
        return TRUE;
    return in_any_dir &&
           (format == FORMAT_RAW ? has_disk_name_and_size(member) : format != FORMAT_ISO);
}

/* A blank disk or a nested archive does not prove that there is a disk, but it makes the choice of
 * another member ambiguous. */
static gboolean is_possible_disk(const ArchiveMember *member)
{
    Format format = member->file_class.format;
    return format != FORMAT_ISO &&
           (has_disk_name_and_size(member) ||
            (format != FORMAT_RAW && text_matches(member->entry.name, TOP_LEVEL_NAME)));
}

GPtrArray *bundle_list(const char *path, GCancellable *cancellable, GError **error)
{
    ArchiveScan scan = { .type = -1 };
    g_autoptr(GPtrArray) members =
        archive_members_list(path, scan_entry, &scan, cancellable, error);
    if (!members || scan.type < 0)
        return g_steal_pointer(&members);
    gboolean in_any_dir = other_archives[scan.type].has_disks_anywhere, has_disk = FALSE;
    for (guint i = members->len; i-- > 0;) {
        const ArchiveMember *member = members->pdata[i];
        if (is_intended_disk(member, in_any_dir))
            has_disk = TRUE;
        else if (!is_possible_disk(member))
            g_ptr_array_remove_index(members, i);
    }
    if (has_disk)
        return g_steal_pointer(&members);
    fail(error, ERROR_NOT_FOUND, "a tar archive of %s; %s", other_archives[scan.type].description,
         other_archives[scan.type].advice);
    return NULL;
}
