#include "disks/peek.h"

#include <archive.h>
#include <archive_entry.h>

enum {
    MAX_CONTENT_BYTES = 4 * 1024 * 1024,
    MAX_ENTRIES = 1000,
};

static gboolean test_files(struct archive *archive, PeekTest test)
{
    g_autofree guint8 *content = g_malloc(MAX_CONTENT_BYTES);
    la_ssize_t left = MAX_CONTENT_BYTES;
    for (int i = 0; i < MAX_ENTRIES; i++) {
        struct archive_entry *entry;
        int result = archive_read_next_header(archive, &entry);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return result == ARCHIVE_EOF;
        const char *name = archive_entry_pathname(entry);
        la_ssize_t length = archive_read_data(archive, content, (size_t)left);
        /* For a sparse file that ends in a hole, libarchive returns fewer bytes than its size. */
        if (length < 0 || length == left || length < archive_entry_size(entry) ||
            !test(name ? name : "", content, (size_t)length))
            return FALSE;
        left -= length;
    }
    return FALSE;
}

gboolean peek_all_files(const guint8 *bytes, size_t length, PeekTest test)
{
    struct archive *archive = archive_read_new();
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip_streamable(archive);
    gboolean passes =
        archive_read_open_memory(archive, bytes, length) == ARCHIVE_OK && test_files(archive, test);
    archive_read_free(archive);
    return passes;
}
