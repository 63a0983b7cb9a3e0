#include "disks/image/variants.h"

#include "base/error.h"
#include "base/text.h"

#define INDEX_TYPE "(image\\.index\\.v1|manifest\\.list\\.v2)\\+json$"
#define IMAGE_CONFIG_TYPE "(oci\\.image\\.config|docker\\.container\\.image)\\.v1\\+json$"

enum {
    MAX_MANIFESTS = 64,
    MAX_INDEX_DEPTH = 8,
};

typedef struct {
    Registry *registry;
    GPtrArray *variants;
    GPtrArray *others;
    unsigned manifests;
} Walk;

static void variant_free(gpointer data)
{
    Variant *variant = data;
    g_free(variant->digest);
    json_decref(variant->layers);
    json_decref(variant->identity);
    g_free(variant);
}

static gboolean field_matches(const json_t *object, const char *path, const char *pattern)
{
    const char *text = json_text_at(object, path);
    return text_matches(text ? text : "", pattern);
}

/* An image's configuration has a platform's fields too. */
static Fit judge_platform(const json_t *platform)
{
    if (!field_matches(platform, "os", "^(?i)(linux)?$"))
        return FIT_NONE;
    if (field_matches(platform, "architecture", "^$"))
        return FIT_UNSPECIFIED;
    if (!field_matches(platform, "architecture", "^(?i)(amd64|x86[-_]64)$"))
        return FIT_NONE;
    return field_matches(platform, "variant", "^(v1)?$") ? FIT_EXACT : FIT_NEWER_CPU;
}

static gboolean pass_over(Walk *walk, const char *description)
{
    text_array_add_unique(walk->others, text_quote(description));
    return TRUE;
}

static gboolean pass_over_platform(Walk *walk, const json_t *platform)
{
    const char *os = json_text_at(platform, "os"), *cpu = json_text_at(platform, "architecture");
    g_autofree char *name =
        g_strjoin("/", os ? os : "", cpu ? cpu : "", json_text_at(platform, "variant"), NULL);
    return pass_over(walk, name);
}

static gboolean add_variant(Walk *walk, json_t *manifest, const char *digest, Fit fit,
                            gboolean has_siblings, GError **error)
{
    if (json_at(manifest, "fsLayers"))
        return fail(error, ERROR_INVALID,
                    "it has Docker's obsolete schema 1; push the image again with a current tool");
    gboolean is_artifact = json_at(manifest, "artifactType") ||
                           !field_matches(manifest, "config.mediaType", "^$|" IMAGE_CONFIG_TYPE);
    g_autoptr(json_t) config = NULL;
    if (digest && !is_artifact && (has_siblings || fit == FIT_UNSPECIFIED)) {
        config =
            registry_get_config(walk->registry, json_text_at(manifest, "config.digest"), error);
        /* The layers are of use without it. */
        if (!config && !error_is(*error, ERROR_INVALID))
            return FALSE;
        g_clear_error(error);
    }
    if (fit == FIT_UNSPECIFIED && (fit = judge_platform(config)) == FIT_NONE)
        return pass_over_platform(walk, config);

    json_t *layers = json_at(manifest, "layers"), *diff_ids = json_at(config, "rootfs.diff_ids");
    json_t *identity = json_array_size(diff_ids) ? diff_ids : layers;
    for (guint i = 0; i < walk->variants->len; i++) {
        Variant *known = walk->variants->pdata[i];
        if (json_same(known->identity, identity) && known->fit <= fit)
            return TRUE;
    }
    Variant variant = { fit, g_strdup(digest), json_incref(layers), is_artifact,
                        json_incref(identity) };
    g_ptr_array_add(walk->variants, g_memdup2(&variant, sizeof variant));
    return TRUE;
}

static gboolean walk_index(Walk *walk, json_t *index, Fit inherited, int depth, GError **error);

static gboolean walk_entry(Walk *walk, json_t *entry, Fit inherited, int depth,
                           gboolean has_siblings, GError **error)
{
    json_t *platform = json_at(entry, "platform");
    if (json_object_get(json_at(entry, "annotations"), "vnd.docker.reference.type"))
        return pass_over(walk, "attestation");
    Fit fit = judge_platform(platform);
    /* An entry for this platform is worth a look whatever its label. */
    gboolean has_other_type =
        !field_matches(entry, "mediaType", "^$|manifest\\.v[12]\\+(json|prettyjws)$|" INDEX_TYPE);
    if (has_other_type && fit == FIT_UNSPECIFIED)
        return pass_over(walk, json_text_at(entry, "mediaType"));
    /* The entries of a nested index have platforms of their own. */
    if (field_matches(entry, "mediaType", INDEX_TYPE) &&
        json_text_is(platform, "architecture", "unknown"))
        fit = FIT_UNSPECIFIED;
    if (fit == FIT_NONE)
        return pass_over_platform(walk, platform);
    if (fit == FIT_UNSPECIFIED)
        fit = inherited;

    if (++walk->manifests > MAX_MANIFESTS || depth > MAX_INDEX_DEPTH)
        return fail(error, ERROR_INVALID,
                    "the index has too many entries or levels; name one manifest by its digest");
    const char *digest = json_text_at(entry, "digest");
    g_autoptr(json_t) manifest = registry_get_manifest(walk->registry, digest, error);
    if (has_other_type &&
        (manifest ? !json_at(manifest, "layers") && !json_at(manifest, "manifests")
                  : error_is(*error, ERROR_INVALID))) {
        g_clear_error(error);
        return pass_over(walk, json_text_at(entry, "mediaType"));
    }
    /* A mirror may have copied only the manifests for its own platforms. */
    if (!manifest && fit != FIT_EXACT && walk->registry->http->status == 404) {
        g_clear_error(error);
        return pass_over(walk, "a manifest that the registry lacks");
    }
    return manifest && (json_at(manifest, "manifests")
                            ? walk_index(walk, manifest, fit, depth + 1, error)
                            : add_variant(walk, manifest, digest, fit, has_siblings, error));
}

static gboolean walk_index(Walk *walk, json_t *index, Fit inherited, int depth, GError **error)
{
    json_t *entries = json_at(index, "manifests"), *entry;
    size_t i, fitting = 0;
    json_array_foreach (entries, i, entry)
        fitting += judge_platform(json_at(entry, "platform")) != FIT_NONE;
    json_array_foreach (entries, i, entry)
        if (!walk_entry(walk, entry, inherited, depth, fitting > 1, error))
            return FALSE;
    return TRUE;
}

static int compare_fit(gconstpointer a, gconstpointer b)
{
    return (int)(*(Variant *const *)a)->fit - (int)(*(Variant *const *)b)->fit;
}

GPtrArray *variants_collect(Registry *registry, json_t *root, GPtrArray *others, GError **error)
{
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
    Walk walk = { registry, variants, others };
    /* A manifest that the user names is taken whatever its platform, which is often only that of
     * the machine on which the disk was packed. */
    if (!(json_at(root, "manifests") ? walk_index(&walk, root, FIT_UNSPECIFIED, 1, error)
                                     : add_variant(&walk, root, NULL, FIT_EXACT, FALSE, error)))
        return NULL;
    g_ptr_array_sort(variants, compare_fit);
    return g_steal_pointer(&variants);
}
