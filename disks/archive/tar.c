#include "disks/archive/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

enum {
    /* Each entry that is skipped costs one read of this size. */
    READ_BYTES = 64 * 1024,
};

struct Tar {
    struct archive *archive;
    GCancellable *cancellable;
    gint64 archive_bytes;
    TarEntry entry;
};

/* A run of data in a file. The gap between two extents is a hole. */
typedef struct {
    const void *bytes;
    size_t length; /* 0 at the file's end. */
    la_int64_t offset;
} Extent;

static gboolean fail_damaged(const Tar *tar, GError **error)
{
    if (archive_errno(tar->archive) == EIO)
        return fail(error, ERROR_FAILED, "cannot read the tar archive: %s", g_strerror(EIO));
    return fail(error, ERROR_INVALID,
                "the tar archive is damaged or cut short; get it again from its publisher");
}

Tar *tar_open(const char *path, GCancellable *cancellable, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(Tar) tar = g_new(Tar, 1);
    *tar = (Tar){ archive_read_new(), cancellable, file.st_size, { .position = -1 } };
    archive_read_support_format_tar(tar->archive);
    return archive_read_open_filename(tar->archive, path, READ_BYTES) == ARCHIVE_OK ||
                   fail_damaged(tar, error)
               ? g_steal_pointer(&tar)
               : NULL;
}

void tar_close(Tar *tar)
{
    archive_read_free(tar->archive);
    g_free(tar->entry.name);
    g_free(tar->entry.target);
    g_free(tar);
}

static char *canonical_name(const char *name, const char *directory)
{
    g_autofree char *joined = g_build_filename("/", *name == '/' ? "" : directory, name, NULL);
    return g_canonicalize_filename(joined, "/");
}

static void fill_entry(TarEntry *entry, struct archive_entry *header)
{
    const char *name = archive_entry_pathname(header);
    const char *hard_link = archive_entry_hardlink(header),
               *symlink = archive_entry_symlink(header);
    mode_t type = archive_entry_filetype(header);
    g_free(entry->name);
    g_clear_pointer(&entry->target, g_free);

    entry->position++;
    entry->name = canonical_name(name ? name : "", "");
    entry->size_bytes = MAX(archive_entry_size(header), 0);
    entry->kind = type == AE_IFREG ? TAR_FILE : type == AE_IFDIR ? TAR_DIRECTORY : TAR_SPECIAL;
    if (!text_is_empty(hard_link)) {
        entry->kind = TAR_HARD_LINK;
        entry->target = canonical_name(hard_link, "");
    } else if (!text_is_empty(symlink)) {
        g_autofree char *directory = g_path_get_dirname(entry->name);
        entry->kind = TAR_SYMLINK;
        entry->target = canonical_name(symlink, directory);
    }
}

gboolean tar_next(Tar *tar, const TarEntry **entry, GError **error)
{
    *entry = NULL;
    if (g_cancellable_set_error_if_cancelled(tar->cancellable, error))
        return FALSE;
    struct archive_entry *header;
    int result = archive_read_next_header(tar->archive, &header);
    /* A file's data is skipped by a seek, which succeeds beyond the archive's end. */
    if (result == ARCHIVE_EOF)
        return archive_filter_bytes(tar->archive, 0) <= tar->archive_bytes ||
               fail_damaged(tar, error);
    /* libarchive warns about a name that the locale cannot represent. */
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
        return fail_damaged(tar, error);
    fill_entry(&tar->entry, header);
    *entry = &tar->entry;
    return TRUE;
}

/* archive_read_data would drop a hole at the end of a sparse file. */
static gboolean read_extent(Tar *tar, gint64 from, Extent *extent, GError **error)
{
    gint64 size = tar->entry.size_bytes;
    int result;
    do
        result =
            archive_read_data_block(tar->archive, &extent->bytes, &extent->length, &extent->offset);
    while (result == ARCHIVE_OK && !extent->length);
    if (result == ARCHIVE_EOF) {
        *extent = (Extent){ .offset = size };
        return TRUE;
    }
    return (result == ARCHIVE_OK && extent->offset >= from &&
            (gint64)extent->length <= size - extent->offset) ||
           fail_damaged(tar, error);
}

gboolean tar_read_head(Tar *tar, guint8 *head, size_t length, GError **error)
{
    memset(head, 0, length);
    Extent extent;
    for (gint64 at = 0; at < (gint64)length; at = extent.offset + (gint64)extent.length) {
        if (!read_extent(tar, at, &extent, error))
            return FALSE;
        if (extent.length && extent.offset < (gint64)length)
            memcpy(head + extent.offset, extent.bytes,
                   MIN(extent.length, length - (size_t)extent.offset));
    }
    return TRUE;
}

gboolean tar_extract(Tar *tar, Spool *spool, gboolean *ends_in_hole, GError **error)
{
    Extent extent;
    for (gint64 at = 0;; at = extent.offset + (gint64)extent.length) {
        if (!read_extent(tar, at, &extent, error) ||
            !spool_write_zeros(spool, extent.offset - at, tar->cancellable, error))
            return FALSE;
        if (!extent.length) {
            *ends_in_hole = extent.offset > at;
            return spool_finish(spool, error);
        }
        if (!spool_write(spool, extent.bytes, extent.length, tar->cancellable, error))
            return FALSE;
    }
}
