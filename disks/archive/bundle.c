#include "disks/archive/bundle.h"

#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"

/* Where even such an archive may have a disk, as an exported containerDisk does. */
#define PROMINENT_NAME "^/(disk/)?[^/]+$"

/* An archive with a name for each pattern is of that type. Such archives hold files that look like
 * disks, such as a boot loader's boot.img, and are not the disk that the user means. */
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
    gboolean has[G_N_ELEMENTS(other_archives)][2];
    int type; /* In that table, or -1. */
} Survey;

static gboolean note_name(const TarEntry *entry, gpointer data)
{
    const char *name = entry->name;
    Survey *survey = data;
    for (int i = 0; survey->type < 0 && i < (int)G_N_ELEMENTS(other_archives); i++) {
        for (size_t j = 0; j < 2; j++)
            survey->has[i][j] |= text_matches(name, other_archives[i].patterns[j]);
        if (survey->has[i][0] && survey->has[i][1])
            survey->type = i;
    }
    return survey->type < 0 || text_matches(name, PROMINENT_NAME) ||
           (other_archives[survey->type].has_disks_anywhere &&
            (entry->size_bytes >= MIN_UNNAMED_DISK_BYTES || candidate_has_disk_name(name)));
}

static gboolean has_disk_name_and_size(const Member *member)
{
    return member->entry.size_bytes >= MIB && candidate_has_disk_name(member->entry.name);
}

/* Boot loaders ship ISOs and small files with a boot sector, so those prove nothing. */
static gboolean is_meant_as_disk(const Member *member, gboolean is_anywhere)
{
    Format format = member->verdict.format;
    if (!member->verdict.is_evident)
        return FALSE;
    if (text_matches(member->entry.name, PROMINENT_NAME))
        return TRUE;
    return is_anywhere &&
           (format == FORMAT_RAW ? has_disk_name_and_size(member) : format != FORMAT_ISO);
}

/* A blank disk or an archive proves nothing either, but it makes the choice of another a guess. */
static gboolean is_rival(const Member *member)
{
    Format format = member->verdict.format;
    return format != FORMAT_ISO &&
           (has_disk_name_and_size(member) ||
            (format != FORMAT_RAW && text_matches(member->entry.name, PROMINENT_NAME)));
}

GPtrArray *bundle_list(const char *path, GCancellable *cancellable, GError **error)
{
    Survey survey = { .type = -1 };
    g_autoptr(GPtrArray) members = members_list(path, note_name, &survey, cancellable, error);
    if (!members || survey.type < 0)
        return g_steal_pointer(&members);
    gboolean is_anywhere = other_archives[survey.type].has_disks_anywhere, has_disk = FALSE;
    for (guint i = members->len; i-- > 0;) {
        const Member *member = members->pdata[i];
        if (is_meant_as_disk(member, is_anywhere))
            has_disk = TRUE;
        else if (!is_rival(member))
            g_ptr_array_remove_index(members, i);
    }
    if (has_disk)
        return g_steal_pointer(&members);
    fail(error, ERROR_NOT_FOUND, "a tar archive of %s; %s", other_archives[survey.type].description,
         other_archives[survey.type].advice);
    return NULL;
}
