#include "disks/archive/unpack.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "disks/archive/bundle.h"

/* Choosing the first file with such a name does not extend the id. Images are already cached under
 * those ids, and importing the same bytes again must restore a lost cache file. */
#define DEFAULT_NAME_IN_LAYER "^/disk/[^/]+$"
#define DEFAULT_NAME_IN_ARCHIVE "/[^./][^/]*\\.(" DISK_EXTENSIONS ")(\\.\\w+)?$"

enum {
    /* Limits nested archives, and nested compression beyond the layer that a Spool removes. */
    MAX_NESTING = 3,
};

void unpacking_clear(Unpacking *unpacking)
{
    g_free(unpacking->id);
}

void unpack_extend_id(Unpacking *unpacking, const char *choice)
{
    g_autofree char *text = g_strconcat(unpacking->id, choice, NULL);
    g_free(unpacking->id);
    unpacking->id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static gboolean fail_too_deep(GError **error)
{
    return fail(
        error, ERROR_INVALID,
        "the file has too many nested archives or layers of compression; give the disk itself");
}

static gboolean replace_with(const Unpacking *unpacking, const char *inner, GError **error)
{
    return rename(inner, unpacking->path) == 0 || fail_errno(error, "cannot rename %s", inner);
}

static gboolean decompress(const Unpacking *unpacking, GError **error)
{
    g_auto(Descriptor) fd = open(unpacking->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot read %s", unpacking->path);
    g_autofree char *inner = file_partial_path(unpacking->path);
    g_autoptr(Spool) spool = spool_new(inner, unpacking->max_bytes, error);
    g_autofree char *chunk = g_malloc(FILE_CHUNK_BYTES);
    ssize_t length = -1;
    while (spool && (length = file_read_chunk(fd, chunk, unpacking->cancellable, error)) > 0)
        if (!spool_write(spool, chunk, (size_t)length, unpacking->cancellable, error))
            return FALSE;
    return length == 0 && spool_finish(spool, error) && replace_with(unpacking, inner, error);
}

gboolean unpack_compression(Unpacking *unpacking, Format *format, GError **error)
{
    FileType type = { 0 };
    for (int i = 0; format_identify_file(unpacking->path, &type, error); i++) {
        *format = type.format;
        if (type.format != FORMAT_COMPRESSED)
            return TRUE;
        if (i == MAX_NESTING)
            return fail_too_deep(error);
        if (!decompress(unpacking, error))
            break;
    }
    return FALSE;
}

gboolean unpack_member(Unpacking *unpacking, const ArchiveMember *member, gboolean is_layer,
                       GError **error)
{
    g_autoptr(Tar) tar = tar_open(unpacking->path, unpacking->cancellable, error);
    gint64 position = member->entry.position, default_position = -1;
    for (gint64 i = 0; i <= position; i++) {
        const TarEntry *entry;
        if (!tar || !tar_next(tar, &entry, error))
            return FALSE;
        if (default_position < 0 && entry && entry->kind == TAR_FILE && entry->size_bytes &&
            text_matches(entry->name, is_layer ? DEFAULT_NAME_IN_LAYER : DEFAULT_NAME_IN_ARCHIVE))
            default_position = i;
    }

    g_autofree char *inner = file_partial_path(unpacking->path);
    g_autoptr(Spool) spool = spool_new(inner, unpacking->max_bytes, error);
    gboolean ends_in_hole = FALSE;
    if (!spool || !tar_extract(tar, spool, &ends_in_hole, error))
        return FALSE;

    /* The same archive may yield a different file when it is imported from a URL. */
    if (is_layer)
        unpack_extend_id(unpacking, "");
    /* Version 0.1.0 may have cached a copy without the trailing hole under the unextended id. */
    if (position != default_position || ends_in_hole) {
        g_autofree char *choice = g_strdup_printf(" member %" G_GINT64_FORMAT, position);
        unpack_extend_id(unpacking, choice);
    }
    return replace_with(unpacking, inner, error);
}

static gboolean unpack_only_disk(Unpacking *unpacking, GError **error)
{
    g_autoptr(GError) list_error = NULL;
    g_autoptr(GPtrArray) members =
        bundle_list(unpacking->path, unpacking->cancellable, &list_error);
    if (error_is(list_error, ERROR_NOT_FOUND))
        return fail(error, ERROR_INVALID, "the file is %s", list_error->message);
    if (!members) {
        g_propagate_error(error, g_steal_pointer(&list_error));
        return FALSE;
    }
    g_autoptr(GPtrArray) disks = archive_members_disks(members);
    if (disks->len == 1)
        return unpack_member(unpacking, disks->pdata[0], FALSE, error);

    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    archive_members_describe(disks->len ? disks : members, texts);
    g_autofree char *list = candidate_join(texts);
    return disks->len ? fail(error, ERROR_INVALID,
                             "the tar archive has several files that could be the disk: %s; "
                             "extract the one that you want, and import it",
                             list)
                      : fail(error, ERROR_INVALID,
                             "the file is a tar archive with no disk in it; it has %s; give the "
                             "disk itself",
                             *list ? list : "no files");
}

gboolean unpack_disk(Unpacking *unpacking, Format *format, GError **error)
{
    for (int i = 0; unpack_compression(unpacking, format, error); i++) {
        if (*format != FORMAT_TAR)
            return format_detect(unpacking->path, format, error);
        if (i == MAX_NESTING)
            return fail_too_deep(error);
        if (!unpack_only_disk(unpacking, error))
            break;
    }
    return FALSE;
}
