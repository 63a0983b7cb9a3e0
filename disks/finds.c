#include "disks/finds.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "disks/bundle.h"

enum {
    MAX_OTHERS = 1000,
};

Finds finds_new(const char *disk_path)
{
    return (Finds){ g_strdup(disk_path), NULL, g_ptr_array_new_with_free_func(g_free),
                    g_ptr_array_new_with_free_func(g_free) };
}

void finds_clear(Finds *finds)
{
    g_free(finds->disk_path);
    g_free(finds->id);
    g_ptr_array_unref(finds->disks);
    g_ptr_array_unref(finds->others);
}

static const char *title_of(const json_t *layer)
{
    return json_string_value(
        json_object_get(json_at(layer, "annotations"), "org.opencontainers.image.title"));
}

/* Whether the labels say that it is a part of a file system, rather than a file of its own. */
static gboolean is_changeset(const Variant *variant, const json_t *layer)
{
    const char *type = json_text_at(layer, "mediaType");
    return !variant->is_artifact && !title_of(layer) && (!type || strstr(type, ".tar"));
}

static void add_disk(Finds *finds, const Variant *variant, const char *label)
{
    g_ptr_array_add(finds->disks, variant->digest
                                      ? g_strdup_printf("%s in %s", label, variant->digest)
                                      : g_strdup(label));
}

static gboolean keep(Finds *finds, Unpacking *blob, GError **error)
{
    finds->id = g_steal_pointer(&blob->id);
    return rename(blob->path, finds->disk_path) == 0 ||
           fail_errno(error, "cannot rename %s", blob->path);
}

static gboolean add_members(Finds *finds, Unpacking *blob, const Variant *variant,
                            const GPtrArray *members, gboolean is_layer, GError **error)
{
    g_autoptr(GPtrArray) disks = members_disks(members);
    const Member *first = disks->len ? disks->pdata[0] : NULL;
    if (!first || (first->verdict.candidacy == CANDIDATE_ARCHIVE && finds->disks->len)) {
        if (finds->others->len < MAX_OTHERS)
            members_describe(members, finds->others);
        return TRUE;
    }
    for (guint i = 0; i < disks->len; i++) {
        g_autofree char *label = member_label(disks->pdata[i]);
        add_disk(finds, variant, label);
    }
    return finds->disks->len > 1 ||
           (unpack_member(blob, first, is_layer, error) && keep(finds, blob, error));
}

static gboolean add_archive(Finds *finds, Unpacking *blob, const Variant *variant,
                            const json_t *layer, Overlay *overlay, GError **error)
{
    guint covered = g_hash_table_size(overlay->covered);
    g_autoptr(GPtrArray) shown = overlay_apply(overlay, blob->path, blob->cancellable, error);
    if (!shown)
        return FALSE;
    if (shown->len || is_changeset(variant, layer) || (covered && !variant->is_artifact))
        return add_members(finds, blob, variant, shown, TRUE, error);

    g_autoptr(GPtrArray) members = bundle_list(blob->path, blob->cancellable, error);
    if (members)
        return add_members(finds, blob, variant, members, FALSE, error);
    if (!error_is(*error, ERROR_NOT_FOUND))
        return FALSE;
    g_ptr_array_add(finds->others, g_strndup((*error)->message, strcspn((*error)->message, ";")));
    g_clear_error(error);
    return TRUE;
}

gboolean finds_add_layer(Finds *finds, Unpacking *blob, const Variant *variant, const json_t *layer,
                         Overlay *overlay, GError **error)
{
    Format format = FORMAT_RAW;
    if (!unpack_compression(blob, &format, error))
        return FALSE;
    if (format == FORMAT_TAR)
        return add_archive(finds, blob, variant, layer, overlay, error);

    const char *title = title_of(layer), *name = title ? title : json_text_at(layer, "digest");
    Verdict verdict = { 0 };
    if (!candidate_judge_file(name, blob->path, &verdict, error))
        return FALSE;
    g_autofree char *label = text_quote(name);
    if (verdict.candidacy == CANDIDATE_DISK) {
        add_disk(finds, variant, label);
        return finds->disks->len > 1 || keep(finds, blob, error);
    }
    /* It may replace or remove the disk of a lower layer. */
    if (is_changeset(variant, layer) && format != FORMAT_NOT_A_DISK)
        return fail(error, ERROR_INVALID,
                    "the container image's layer %s is %s; push the image with layers that are "
                    "unencrypted, and compressed with gzip or zstd",
                    label, verdict.description);
    g_ptr_array_add(finds->others, g_strdup_printf("%s (%s)", label, verdict.description));
    return TRUE;
}
