#include "disks/image/container.h"

#include <stdio.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"
#include "disks/image/layer_scan.h"

/* Once two disks are found the import must fail, so larger layers are not downloaded merely to name
 * more disks in the message. */
#define MAX_LISTED_LAYER_BYTES (64 * MIB)

enum {
    MAX_LINKS = 8,
};

struct ContainerSearch {
    OciManifest *root; /* If the tag moves to another manifest, the search restarts. */
    GPtrArray *variants;
    GPtrArray *skipped; /* Descriptions of the index entries that are not variants. */
    LayerScan scan;

    guint variant;
    /* The position within the current variant. */
    guint earlier_disks;
    Overlay *overlay;
    size_t depth;
    GPtrArray *paths; /* /disk, and then the targets of links. */
    guint path;
};

void container_search_free(ContainerSearch *search)
{
    typed_free(search->root);
    g_clear_pointer(&search->variants, g_ptr_array_unref);
    g_ptr_array_unref(search->skipped);
    g_ptr_array_unref(search->paths);
    layer_scan_clear(&search->scan);
    overlay_free(search->overlay);
    g_free(search);
}

gboolean container_search_has_progress(const ContainerSearch *search)
{
    return search && search->variants && (search->depth || search->variant || search->path);
}

static void begin_path(ContainerSearch *search, const char *path)
{
    Overlay *overlay = overlay_new(path);
    g_clear_pointer(&search->overlay, overlay_free);
    search->overlay = overlay;
    search->depth = 0;
}

static gboolean prepare(ContainerSearch **search, Registry *registry, const Ingest *ingest,
                        GError **error)
{
    g_autoptr(OciManifest) root = registry_get_root(registry, error);
    if (!root)
        return FALSE;
    if (*search && (*search)->variants && typed_equal(root, (*search)->root))
        return TRUE;

    g_clear_pointer(search, container_search_free);
    g_autofree char *disk_path = g_strconcat(ingest->path, ".disk", NULL);
    ContainerSearch *fresh = *search = g_new(ContainerSearch, 1);
    *fresh = (ContainerSearch){ typed_dup(root),
                                NULL,
                                g_ptr_array_new_with_free_func(g_free),
                                layer_scan_new(disk_path),
                                .overlay = overlay_new(DISK_DIRECTORY),
                                .paths = g_ptr_array_new_with_free_func(g_free) };
    g_ptr_array_add(fresh->paths, g_strdup(DISK_DIRECTORY));
    fresh->variants = variants_collect(registry, root, fresh->skipped, error);
    return fresh->variants != NULL;
}

static gboolean is_repeated(const OciDescriptorList *layers, size_t index)
{
    for (size_t i = index + 1; i < layers->len; i++)
        if (text_equal(layers->items[i].digest, layers->items[index].digest))
            return TRUE;
    return FALSE;
}

/* A registry need not store a non-distributable layer, and the layer's URLs cannot be trusted. */
static gboolean is_non_distributable(const OciDescriptor *layer)
{
    const char *type = layer->media_type;
    return type && text_matches(type, "\\.(nondistributable|foreign)\\.");
}

/* Succeeds with `blob->id` NULL if the registry lacks a non-distributable layer. */
static gboolean fetch_layer(LayerScan *scan, Registry *registry, const OciDescriptor *layer,
                            Ingest *ingest, Unpacking *blob, GError **error)
{
    if (registry_download(registry, layer, ingest, error) &&
        (blob->id = ingest_finish(ingest, error)))
        return TRUE;
    const char *digest = layer->digest;
    g_autofree char *label = text_quote(digest ? digest : "");
    if (registry->http->status != 404 || !is_non_distributable(layer)) {
        g_prefix_error(error, "cannot get the layer %s: ", label);
        return FALSE;
    }
    g_clear_error(error);
    layer_scan_add_other(scan, g_strdup_printf("%s (a layer that the registry lacks)", label));
    return TRUE;
}

/* A lower layer may hold a second disk, so the search continues after the first disk is found. */
static gboolean search_layers(ContainerSearch *search, const Variant *variant, Registry *registry,
                              Ingest *ingest, GError **error)
{
    size_t count = variant->layers->len;
    for (; search->depth < count && (variant->is_artifact || !search->overlay->is_opaque);
         search->depth++) {
        size_t index = count - 1 - search->depth;
        const OciDescriptor *layer = &variant->layers->items[index];
        if (is_repeated(variant->layers, index) ||
            (search->scan.disks->len > 1 && layer->size > MAX_LISTED_LAYER_BYTES))
            continue;
        g_auto(Unpacking) blob = { ingest->path, ingest->max_bytes, registry->http->cancellable };
        if (!fetch_layer(&search->scan, registry, layer, ingest, &blob, error))
            return FALSE;
        if (blob.id &&
            !layer_scan_add_layer(&search->scan, &blob, variant, layer, search->overlay, error)) {
            /* The layer is partly applied, so the next attempt must restart from the top layer. */
            g_clear_pointer(&search->variants, g_ptr_array_unref);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean queue_links(ContainerSearch *search, GError **error)
{
    const GPtrArray *links = search->overlay->links;
    for (guint i = 0; i < links->len; i++) {
        if (g_ptr_array_find_with_equal_func(search->paths, links->pdata[i], g_str_equal, NULL))
            continue;
        if (search->paths->len > MAX_LINKS)
            return fail(
                error, ERROR_INVALID,
                "the container image has more than %d links that lead out of " DISK_DIRECTORY
                "; push an image with only the disk there",
                MAX_LINKS);
        g_ptr_array_add(search->paths, g_strdup(links->pdata[i]));
    }
    return TRUE;
}

/* A link's target may be in any layer, so each link takes another scan of the layers. */
static gboolean search_variant(ContainerSearch *search, const Variant *variant, Registry *registry,
                               Ingest *ingest, GError **error)
{
    while (search_layers(search, variant, registry, ingest, error)) {
        if (search->scan.disks->len > 1)
            return TRUE;
        if (!queue_links(search, error))
            break;
        if (++search->path == search->paths->len)
            return TRUE;
        begin_path(search, search->paths->pdata[search->path]);
    }
    return FALSE;
}

static gboolean check_one_disk(const ContainerSearch *search, GError **error)
{
    const LayerScan *scan = &search->scan;
    if (scan->disks->len == 1)
        return TRUE;
    g_autofree char *disks = candidate_join(scan->disks), *others = candidate_join(scan->others);
    g_autofree char *skipped = candidate_join(search->skipped);
    if (scan->disks->len)
        return fail(error, ERROR_INVALID,
                    "the container image has several files that could be the disk: %s; push an "
                    "image with only one, or name one manifest by its digest",
                    disks);
    if (!search->variants->len)
        return fail(error, ERROR_INVALID,
                    "the container image has no variant for linux/amd64; its index has %s",
                    *skipped ? skipped : "no entries");
    return fail(error, ERROR_INVALID,
                "the container image has no disk in " DISK_DIRECTORY
                " or as a layer, so it is not a containerDisk%s%s%s%s",
                *others ? "; it has " : "", others,
                *skipped ? "; apart from the linux/amd64 variants, its index has " : "", skipped);
}

char *container_fetch(ContainerSearch **state, Registry *registry, Ingest *ingest, GError **error)
{
    if (!prepare(state, registry, ingest, error)) {
        g_prefix_error(error, "cannot get the manifest from %s: ", registry->reference.host);
        return NULL;
    }
    ContainerSearch *search = *state;
    while (search->variant < search->variants->len) {
        Variant **variant = (Variant **)&search->variants->pdata[search->variant];
        if (search->earlier_disks && variant[0]->match > variant[-1]->match)
            break;
        if (!search_variant(search, *variant, registry, ingest, error))
            return NULL;
        search->variant++;
        search->earlier_disks = search->scan.disks->len;
        search->path = 0;
        g_ptr_array_set_size(search->paths, 1);
        begin_path(search, DISK_DIRECTORY);
    }

    gboolean has_disk = check_one_disk(search, error) &&
                        (rename(search->scan.disk_path, ingest->path) == 0 ||
                         fail_errno(error, "cannot rename %s", search->scan.disk_path));
    char *id = has_disk ? g_steal_pointer(&search->scan.id) : NULL;
    g_clear_pointer(state, container_search_free);
    return id;
}
