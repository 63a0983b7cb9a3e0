#include "disks/container.h"

#include <stdio.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"
#include "disks/finds.h"

#define DISK_DIRECTORY "/disk"
/* Once the image is bound to be refused, a larger layer is not worth its download for a name. */
#define MAX_LISTED_LAYER_BYTES (64 * MIB)

enum {
    MAX_LINK_HOPS = 4,
};

struct ContainerSearch {
    json_t *root; /* If the tag moves to another, the search starts again. */
    GPtrArray *variants;
    GPtrArray *unfit; /* Descriptions of an index's other entries. */
    Finds finds;

    guint variant;
    /* Within that variant. */
    guint earlier_disks;
    Overlay *overlay;
    size_t depth;
    int link_hops;
};

void container_search_free(ContainerSearch *search)
{
    json_decref(search->root);
    g_clear_pointer(&search->variants, g_ptr_array_unref);
    g_ptr_array_unref(search->unfit);
    finds_clear(&search->finds);
    overlay_free(search->overlay);
    g_free(search);
}

gboolean container_search_has_progress(const ContainerSearch *search)
{
    return search && search->variants && (search->depth || search->variant || search->link_hops);
}

static void look_at(ContainerSearch *search, const char *path)
{
    Overlay *overlay = overlay_new(path);
    g_clear_pointer(&search->overlay, overlay_free);
    search->overlay = overlay;
    search->depth = 0;
}

static gboolean prepare(ContainerSearch **search, Registry *registry, const Intake *intake,
                        GError **error)
{
    g_autoptr(json_t) root = registry_get_root(registry, error);
    if (!root)
        return FALSE;
    if (*search && (*search)->variants && json_same(root, (*search)->root))
        return TRUE;

    g_clear_pointer(search, container_search_free);
    g_autofree char *disk_path = g_strconcat(intake->path, ".disk", NULL);
    ContainerSearch *fresh = *search = g_new(ContainerSearch, 1);
    *fresh = (ContainerSearch){ json_incref(root), NULL, g_ptr_array_new_with_free_func(g_free),
                                finds_new(disk_path), .overlay = overlay_new(DISK_DIRECTORY) };
    fresh->variants = variants_collect(registry, root, fresh->unfit, error);
    return fresh->variants != NULL;
}

static gboolean is_repeated(const json_t *layers, size_t index)
{
    for (size_t i = index + 1; i < json_array_size(layers); i++)
        if (json_same_at(json_array_get(layers, i), json_array_get(layers, index), "digest"))
            return TRUE;
    return FALSE;
}

/* A lower layer may hold a second disk, so the search goes on below the first. */
static gboolean search_layers(ContainerSearch *search, const Variant *variant, Registry *registry,
                              Intake *intake, GError **error)
{
    size_t count = json_array_size(variant->layers);
    for (; search->depth < count && !search->overlay->is_opaque; search->depth++) {
        size_t index = count - 1 - search->depth;
        json_t *layer = json_array_get(variant->layers, index);
        if (is_repeated(variant->layers, index) ||
            (search->finds.disks->len > 1 &&
             json_integer_at(layer, "size") > MAX_LISTED_LAYER_BYTES))
            continue;
        g_auto(Unpacking) blob = { intake->path, intake->most_bytes, registry->http->cancellable };
        if (!registry_download(registry, json_text_at(layer, "digest"), intake, error) ||
            !(blob.id = intake_finish(intake, error)))
            return FALSE;
        if (!finds_add_layer(&search->finds, &blob, variant, layer, search->overlay, error)) {
            /* The layer is half applied, so the next try has to start from the top. */
            g_clear_pointer(&search->variants, g_ptr_array_unref);
            return FALSE;
        }
    }
    return TRUE;
}

/* The target of a link may be in any layer, so following it takes another pass over them. */
static gboolean search_variant(ContainerSearch *search, const Variant *variant, Registry *registry,
                               Intake *intake, GError **error)
{
    while (search_layers(search, variant, registry, intake, error)) {
        const GPtrArray *links = search->overlay->links;
        gboolean has_disk = search->finds.disks->len > search->earlier_disks;
        if (!has_disk && links->len == 1 && search->link_hops++ < MAX_LINK_HOPS) {
            look_at(search, links->pdata[0]);
            continue;
        }
        for (guint i = 0; i < links->len; i++)
            if (has_disk ? candidate_has_disk_name(links->pdata[i]) : links->len > 1)
                g_ptr_array_add(search->finds.disks, text_quote(links->pdata[i]));
        return TRUE;
    }
    return FALSE;
}

static gboolean check_one_disk(const ContainerSearch *search, GError **error)
{
    const Finds *finds = &search->finds;
    if (finds->disks->len == 1)
        return TRUE;
    g_autofree char *disks = candidate_join(finds->disks), *others = candidate_join(finds->others);
    g_autofree char *unfit = candidate_join(search->unfit);
    if (finds->disks->len)
        return fail(error, ERROR_INVALID,
                    "the container image has several files that could be the disk: %s; push an "
                    "image with only one, or name one manifest by its digest",
                    disks);
    if (!search->variants->len)
        return fail(error, ERROR_INVALID,
                    "the container image has no variant for linux/amd64; its index has %s",
                    *unfit ? unfit : "no entries");
    return fail(error, ERROR_INVALID,
                "the container image has no disk in " DISK_DIRECTORY
                " or as a layer, so it is not a containerDisk%s%s%s%s",
                *others ? "; it has " : "", others,
                *unfit ? "; beside what suits linux/amd64, its index has " : "", unfit);
}

char *container_fetch(ContainerSearch **state, Registry *registry, Intake *intake, GError **error)
{
    if (!prepare(state, registry, intake, error)) {
        g_prefix_error(error, "cannot get the manifest from %s: ", registry->reference.host);
        return NULL;
    }
    ContainerSearch *search = *state;
    while (search->variant < search->variants->len) {
        Variant **variant = (Variant **)&search->variants->pdata[search->variant];
        if (search->earlier_disks && variant[0]->fit > variant[-1]->fit)
            break;
        if (!search_variant(search, *variant, registry, intake, error))
            return NULL;
        search->variant++;
        search->earlier_disks = search->finds.disks->len;
        search->link_hops = 0;
        look_at(search, DISK_DIRECTORY);
    }

    gboolean has_disk = check_one_disk(search, error) &&
                        (rename(search->finds.disk_path, intake->path) == 0 ||
                         fail_errno(error, "cannot rename %s", search->finds.disk_path));
    char *id = has_disk ? g_steal_pointer(&search->finds.id) : NULL;
    g_clear_pointer(state, container_search_free);
    return id;
}
