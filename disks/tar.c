#include "disks/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"
#include "base/file.h"

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

/* The name only chooses among the entries. It never becomes a path. */
static gboolean is_disk(struct archive_entry *entry, const GRegex *names)
{
    const char *name = archive_entry_pathname(entry);
    return name && archive_entry_filetype(entry) == AE_IFREG && archive_entry_size(entry) > 0 &&
           g_regex_match(names, name, 0, NULL);
}

static gboolean fail_damaged(GError **error)
{
    return fail(error, ERROR_INVALID, "the tar archive is damaged or cut short");
}

static gboolean extract(Archive *archive, Spool *spool, GCancellable *cancellable, GError **error)
{
    g_autofree char *chunk = g_malloc(FILE_CHUNK_BYTES);
    la_ssize_t length;
    while ((length = archive_read_data(archive, chunk, FILE_CHUNK_BYTES)) > 0)
        if (!spool_write(spool, chunk, (size_t)length, cancellable, error))
            return FALSE;
    return length == 0 ? spool_finish(spool, error) : fail_damaged(error);
}

gboolean tar_extract_disk(const char *path, gboolean is_layer, Spool *spool,
                          GCancellable *cancellable, GError **error)
{
    g_autoptr(GRegex) names =
        g_regex_new(is_layer ? "^(\\.?/)?disk/[^/]+$"
                             : "(^|/)[^./][^/]*\\.(raw|img|qcow2|vmdk|vdi|vhdx?)(\\.\\w+)?$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(Archive) archive = archive_read_new();
    archive_read_support_format_tar(archive);
    if (archive_read_open_filename(archive, path, FILE_CHUNK_BYTES) != ARCHIVE_OK)
        return fail_damaged(error);

    struct archive_entry *entry;
    int result;
    while ((result = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
           result == ARCHIVE_WARN)
        if (is_disk(entry, names))
            return extract(archive, spool, cancellable, error);
    return result == ARCHIVE_EOF
               ? fail(error, ERROR_NOT_FOUND,
                      "the file is a tar archive with nothing in it that is named like a disk, "
                      "such as disk.raw; give the disk itself")
               : fail_damaged(error);
}
