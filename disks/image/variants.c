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

/* `platform` may also be an image configuration, which has the same fields. */
static PlatformMatch match_platform(const json_t *platform)
{
    if (!field_matches(platform, "os", "^(?i)(linux)?$"))
        return PLATFORM_MISMATCH;
    if (field_matches(platform, "architecture", "^$"))
        return PLATFORM_UNSPECIFIED;
    if (!field_matches(platform, "architecture", "^(?i)(amd64|x86[-_]64)$"))
        return PLATFORM_MISMATCH;
    return field_matches(platform, "variant", "^(v1)?$") ? PLATFORM_EXACT : PLATFORM_NEWER_CPU;
}

static gboolean skip_entry(Walk *walk, const char *description)
{
    text_array_add_unique(walk->others, text_quote(description));
    return TRUE;
}

static gboolean skip_platform(Walk *walk, const json_t *platform)
{
    const char *os = json_text_at(platform, "os"), *cpu = json_text_at(platform, "architecture");
    g_autofree char *name =
        g_strjoin("/", os ? os : "", cpu ? cpu : "", json_text_at(platform, "variant"), NULL);
    return skip_entry(walk, name);
}

static gboolean add_variant(Walk *walk, json_t *manifest, const char *digest, PlatformMatch match,
                            gboolean has_siblings, GError **error)
{
    if (json_at(manifest, "fsLayers"))
        return fail(error, ERROR_INVALID,
                    "it has Docker's obsolete schema 1; push the image again with a current tool");
    gboolean is_artifact = json_at(manifest, "artifactType") ||
                           !field_matches(manifest, "config.mediaType", "^$|" IMAGE_CONFIG_TYPE);
    g_autoptr(json_t) config = NULL;
    if (digest && !is_artifact && (has_siblings || match == PLATFORM_UNSPECIFIED)) {
        config =
            registry_get_config(walk->registry, json_text_at(manifest, "config.digest"), error);
        /* The layers are usable without the configuration. */
        if (!config && !error_is(*error, ERROR_INVALID))
            return FALSE;
        g_clear_error(error);
    }
    if (match == PLATFORM_UNSPECIFIED && (match = match_platform(config)) == PLATFORM_MISMATCH)
        return skip_platform(walk, config);

    json_t *layers = json_at(manifest, "layers"), *diff_ids = json_at(config, "rootfs.diff_ids");
    json_t *identity = json_array_size(diff_ids) ? diff_ids : layers;
    for (guint i = 0; i < walk->variants->len; i++) {
        Variant *known = walk->variants->pdata[i];
        if (json_same(known->identity, identity) && known->match <= match)
            return TRUE;
    }
    Variant variant = { match, g_strdup(digest), json_incref(layers), is_artifact,
                        json_incref(identity) };
    g_ptr_array_add(walk->variants, g_memdup2(&variant, sizeof variant));
    return TRUE;
}

static gboolean walk_index(Walk *walk, json_t *index, PlatformMatch inherited, int depth,
                           GError **error);

static gboolean walk_entry(Walk *walk, json_t *entry, PlatformMatch inherited, int depth,
                           gboolean has_siblings, GError **error)
{
    json_t *platform = json_at(entry, "platform");
    if (json_object_get(json_at(entry, "annotations"), "vnd.docker.reference.type"))
        return skip_entry(walk, "attestation");
    PlatformMatch match = match_platform(platform);
    /* An entry for this platform is fetched whatever its media type. */
    gboolean has_other_type =
        !field_matches(entry, "mediaType", "^$|manifest\\.v[12]\\+(json|prettyjws)$|" INDEX_TYPE);
    if (has_other_type && match == PLATFORM_UNSPECIFIED)
        return skip_entry(walk, json_text_at(entry, "mediaType"));
    /* The entries of a nested index have platforms of their own. */
    if (field_matches(entry, "mediaType", INDEX_TYPE) &&
        json_text_is(platform, "architecture", "unknown"))
        match = PLATFORM_UNSPECIFIED;
    if (match == PLATFORM_MISMATCH)
        return skip_platform(walk, platform);
    if (match == PLATFORM_UNSPECIFIED)
        match = inherited;

    if (++walk->manifests > MAX_MANIFESTS || depth > MAX_INDEX_DEPTH)
        return fail(error, ERROR_INVALID,
                    "the index has too many entries or levels; name one manifest by its digest");
    const char *digest = json_text_at(entry, "digest");
    g_autoptr(json_t) manifest = registry_get_manifest(walk->registry, digest, error);
    if (has_other_type &&
        (manifest ? !json_at(manifest, "layers") && !json_at(manifest, "manifests")
                  : error_is(*error, ERROR_INVALID))) {
        g_clear_error(error);
        return skip_entry(walk, json_text_at(entry, "mediaType"));
    }
    /* A registry mirror may have copied only the manifests for its own platforms. */
    if (!manifest && match != PLATFORM_EXACT && walk->registry->http->status == 404) {
        g_clear_error(error);
        return skip_entry(walk, "a manifest that the registry lacks");
    }
    return manifest && (json_at(manifest, "manifests")
                            ? walk_index(walk, manifest, match, depth + 1, error)
                            : add_variant(walk, manifest, digest, match, has_siblings, error));
}

static gboolean walk_index(Walk *walk, json_t *index, PlatformMatch inherited, int depth,
                           GError **error)
{
    json_t *entries = json_at(index, "manifests"), *entry;
    size_t i, matching = 0;
    json_array_foreach (entries, i, entry)
        matching += match_platform(json_at(entry, "platform")) != PLATFORM_MISMATCH;
    json_array_foreach (entries, i, entry)
        if (!walk_entry(walk, entry, inherited, depth, matching > 1, error))
            return FALSE;
    return TRUE;
}

static int compare_match(gconstpointer a, gconstpointer b)
{
    return (int)(*(Variant *const *)a)->match - (int)(*(Variant *const *)b)->match;
}

GPtrArray *variants_collect(Registry *registry, json_t *root, GPtrArray *others, GError **error)
{
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
    Walk walk = { registry, variants, others };
    /* A manifest that the user names is accepted whatever its platform, which often only describes
     * the host on which the image was built. */
    if (!(json_at(root, "manifests")
              ? walk_index(&walk, root, PLATFORM_UNSPECIFIED, 1, error)
              : add_variant(&walk, root, NULL, PLATFORM_EXACT, FALSE, error)))
        return NULL;
    g_ptr_array_sort(variants, compare_match);
    return g_steal_pointer(&variants);
}
