#include "disks/image/layer_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "disks/archive/bundle.h"

enum {
    MAX_OTHERS = 1000,
    WHOLE_LAYER = -1,
};

LayerScan layer_scan_new(const char *disk_path)
{
    return (LayerScan){ g_strdup(disk_path), NULL,
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        g_ptr_array_new_with_free_func(g_free),
                        g_ptr_array_new_with_free_func(g_free) };
}

void layer_scan_clear(LayerScan *scan)
{
    g_free(scan->disk_path);
    g_free(scan->id);
    g_hash_table_unref(scan->locations);
    g_ptr_array_unref(scan->disks);
    g_ptr_array_unref(scan->others);
}

static const char *title_of(const OciDescriptor *layer)
{
    return map_get(&layer->annotations, "org.opencontainers.image.title");
}

/* Checks whether the metadata describes a file system changeset, rather than a standalone file. */
static gboolean is_changeset(const Variant *variant, const OciDescriptor *layer)
{
    const char *type = layer->media_type;
    return !variant->is_artifact && !title_of(layer) && (!type || strstr(type, ".tar"));
}

void layer_scan_add_other(LayerScan *scan, char *text)
{
    if (scan->others->len >= MAX_OTHERS)
        g_free(text);
    else
        text_array_add_unique(scan->others, text);
}

/* Records a disk once, however many manifests or links lead to it. Returns TRUE for the first. */
static gboolean add_disk(LayerScan *scan, const Unpacking *blob, gint64 position,
                         const Variant *variant, const char *label)
{
    if (!g_hash_table_add(scan->locations,
                          g_strdup_printf("%s %" G_GINT64_FORMAT, blob->id, position)))
        return FALSE;
    g_ptr_array_add(scan->disks, variant->digest
                                     ? g_strdup_printf("%s in %s", label, variant->digest)
                                     : g_strdup(label));
    return scan->disks->len == 1;
}

static gboolean keep_disk(LayerScan *scan, Unpacking *blob, GError **error)
{
    scan->id = g_steal_pointer(&blob->id);
    return rename(blob->path, scan->disk_path) == 0 ||
           fail_errno(error, "cannot rename %s", blob->path);
}

static gboolean fail_unreadable(const char *layer, GError **error)
{
    return fail(error, ERROR_INVALID,
                "the container image's layer %s; push the image with layers that are "
                "unencrypted, and compressed with gzip or zstd",
                layer);
}

/* Records the members, and returns the image's first disk if it is among them. */
static const ArchiveMember *add_members(LayerScan *scan, const Unpacking *blob,
                                        const Variant *variant, const GPtrArray *members)
{
    g_autoptr(GPtrArray) disks = archive_members_disks(members), texts = g_ptr_array_new();
    if (!disks->len)
        archive_members_describe(members, texts);
    for (guint i = 0; i < texts->len; i++)
        layer_scan_add_other(scan, texts->pdata[i]);

    const ArchiveMember *first = NULL;
    for (guint i = 0; i < disks->len; i++) {
        const ArchiveMember *disk = disks->pdata[i];
        g_autofree char *label = archive_member_label(disk);
        if (add_disk(scan, blob, disk->entry.position, variant, label))
            first = disk;
    }
    return first;
}

/* A layer that is a standalone archive may also have disks outside /disk. */
static GPtrArray *list_bundled(LayerScan *scan, const Unpacking *blob, const Variant *variant,
                               const OciDescriptor *layer, const Overlay *overlay, GError **error)
{
    if (is_changeset(variant, layer) || !g_str_equal(overlay->path, DISK_DIRECTORY))
        return g_ptr_array_new();
    GPtrArray *members = bundle_list(blob->path, blob->cancellable, error);
    if (!members && error_is(*error, ERROR_NOT_FOUND)) {
        layer_scan_add_other(scan, g_strndup((*error)->message, strcspn((*error)->message, ";")));
        g_clear_error(error);
        return g_ptr_array_new();
    }
    /* In a container image, the overlay decides which of the files in /disk are visible. */
    for (guint i = members && !variant->is_artifact ? members->len : 0; i-- > 0;)
        if (overlay_contains(overlay, ((ArchiveMember *)members->pdata[i])->entry.name))
            g_ptr_array_remove_index(members, i);
    return members;
}

static gboolean add_archive(LayerScan *scan, Unpacking *blob, const Variant *variant,
                            const OciDescriptor *layer, Overlay *overlay, GError **error)
{
    g_autoptr(GPtrArray) visible = overlay_apply(overlay, blob->path, blob->cancellable, error);
    g_autoptr(GPtrArray) bundled =
        visible ? list_bundled(scan, blob, variant, layer, overlay, error) : NULL;
    if (!bundled)
        return FALSE;
    const ArchiveMember *in_overlay = add_members(scan, blob, variant, visible);
    const ArchiveMember *in_bundle = add_members(scan, blob, variant, bundled);
    /* The unreadable higher layer might replace or remove this disk. */
    if (in_overlay && overlay->unreadable_layer)
        return fail_unreadable(overlay->unreadable_layer, error);
    const ArchiveMember *first = in_overlay ? in_overlay : in_bundle;
    return !first || scan->disks->len > 1 ||
           (unpack_member(blob, first, in_overlay != NULL, error) && keep_disk(scan, blob, error));
}

static gboolean is_all_zeros(const char *path)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *chunk = g_malloc(FILE_CHUNK_BYTES);
    for (off_t at = 0; fd >= 0;) {
        at = lseek(fd, at, SEEK_DATA);
        if (at < 0)
            return errno == ENXIO;
        ssize_t length = pread(fd, chunk, FILE_CHUNK_BYTES, at);
        if (length <= 0 || *chunk || memcmp(chunk, chunk + 1, (size_t)length - 1) != 0)
            break;
        at += length;
    }
    return FALSE;
}

static gboolean add_file(LayerScan *scan, Unpacking *blob, const Variant *variant,
                         const OciDescriptor *layer, Overlay *overlay, GError **error)
{
    const char *title = title_of(layer), *name = title ? title : layer->digest;
    FileClass file_class = { 0 };
    if (!candidate_classify_file(name, blob->path, &file_class, error))
        return FALSE;
    g_autofree char *label = text_quote(name);
    gboolean is_wrapped = file_class.format == FORMAT_UNSUPPORTED_WRAPPER;
    if (is_changeset(variant, layer) && file_class.format != FORMAT_NOT_A_DISK &&
        (is_wrapped || !file_class.may_be_disk)) {
        g_free(overlay->unreadable_layer);
        overlay->unreadable_layer = g_strdup_printf("%s is %s", label, file_class.description);
        /* A small layer may be the signature of a disk that is in a separate layer. */
        if (is_wrapped || layer->size >= MIN_UNNAMED_DISK_BYTES)
            return fail_unreadable(overlay->unreadable_layer, error);
    }
    if (file_class.may_be_disk)
        return !add_disk(scan, blob, WHOLE_LAYER, variant, label) || keep_disk(scan, blob, error);
    layer_scan_add_other(scan, g_strdup_printf("%s (%s)", label, file_class.description));
    return TRUE;
}

gboolean layer_scan_add_layer(LayerScan *scan, Unpacking *blob, const Variant *variant,
                              const OciDescriptor *layer, Overlay *overlay, GError **error)
{
    Format format = FORMAT_RAW;
    if (!unpack_compression(blob, &format, error))
        return FALSE;
    if (format == FORMAT_TAR)
        return add_archive(scan, blob, variant, layer, overlay, error);
    /* Zeros of any length are a tar archive with no entries. */
    return (is_changeset(variant, layer) && is_all_zeros(blob->path)) ||
           add_file(scan, blob, variant, layer, overlay, error);
}
