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
    typed_free(variant->layers);
    typed_free(variant->diff_ids);
    g_free(variant);
}

static gboolean field_matches(const char *text, const char *pattern)
{
    return text_matches(text ? text : "", pattern);
}

static PlatformMatch match_platform(const OciConfig *platform)
{
    if (!field_matches(platform->os, "^(?i)(linux)?$"))
        return PLATFORM_MISMATCH;
    if (field_matches(platform->architecture, "^$"))
        return PLATFORM_UNSPECIFIED;
    if (!field_matches(platform->architecture, "^(?i)(amd64|x86[-_]64)$"))
        return PLATFORM_MISMATCH;
    return field_matches(platform->variant, "^(v1)?$") ? PLATFORM_EXACT : PLATFORM_NEWER_CPU;
}

static gboolean skip_entry(Walk *walk, const char *description)
{
    text_array_add_unique(walk->others, text_quote(description));
    return TRUE;
}

static gboolean skip_platform(Walk *walk, const OciConfig *platform)
{
    platform = OR_EMPTY(platform);
    const char *os = platform->os, *cpu = platform->architecture;
    g_autofree char *name = g_strjoin("/", os ? os : "", cpu ? cpu : "", platform->variant, NULL);
    return skip_entry(walk, name);
}

static gboolean add_variant(Walk *walk, const OciManifest *manifest, const char *digest,
                            PlatformMatch match, gboolean has_siblings, GError **error)
{
    if (manifest->has_fs_layers)
        return fail(error, ERROR_INVALID,
                    "it has Docker's obsolete schema 1; push the image again with a current tool");
    gboolean is_artifact = manifest->artifact_type ||
                           !field_matches(manifest->config.media_type, "^$|" IMAGE_CONFIG_TYPE);
    g_autoptr(OciConfig) config = NULL;
    if (digest && !is_artifact && (has_siblings || match == PLATFORM_UNSPECIFIED)) {
        config = registry_get_config(walk->registry, manifest->config.digest, error);
        /* The layers are usable without the configuration. */
        if (!config && !error_is(*error, ERROR_INVALID))
            return FALSE;
        g_clear_error(error);
    }
    if (match == PLATFORM_UNSPECIFIED &&
        (match = match_platform(OR_EMPTY(config))) == PLATFORM_MISMATCH)
        return skip_platform(walk, config);

    const TextList *diff_ids = &OR_EMPTY(config)->rootfs.diff_ids;
    for (guint i = 0; i < walk->variants->len; i++) {
        Variant *known = walk->variants->pdata[i];
        if (typed_equal(known->diff_ids, diff_ids) &&
            (diff_ids->len || typed_equal(known->layers, &manifest->layers)) &&
            known->match <= match)
            return TRUE;
    }
    Variant variant = { match, g_strdup(digest), typed_dup(&manifest->layers), is_artifact,
                        typed_dup(diff_ids) };
    g_ptr_array_add(walk->variants, g_memdup2(&variant, sizeof variant));
    return TRUE;
}

static gboolean walk_index(Walk *walk, const OciManifest *index, PlatformMatch inherited, int depth,
                           GError **error);

static gboolean walk_entry(Walk *walk, const OciDescriptor *entry, PlatformMatch inherited,
                           int depth, gboolean has_siblings, GError **error)
{
    const OciConfig *platform = &entry->platform;
    if (map_get(&entry->annotations, "vnd.docker.reference.type"))
        return skip_entry(walk, "attestation");
    PlatformMatch match = match_platform(platform);
    /* An entry for this platform is fetched whatever its media type. */
    gboolean has_other_type =
        !field_matches(entry->media_type, "^$|manifest\\.v[12]\\+(json|prettyjws)$|" INDEX_TYPE);
    if (has_other_type && match == PLATFORM_UNSPECIFIED)
        return skip_entry(walk, entry->media_type);
    /* The entries of a nested index have platforms of their own. */
    if (field_matches(entry->media_type, INDEX_TYPE) &&
        text_equal(platform->architecture, "unknown"))
        match = PLATFORM_UNSPECIFIED;
    if (match == PLATFORM_MISMATCH)
        return skip_platform(walk, platform);
    if (match == PLATFORM_UNSPECIFIED)
        match = inherited;

    if (++walk->manifests > MAX_MANIFESTS || depth > MAX_INDEX_DEPTH)
        return fail(error, ERROR_INVALID,
                    "the index has too many entries or levels; name one manifest by its digest");
    const char *digest = entry->digest;
    g_autoptr(OciManifest) manifest = registry_get_manifest(walk->registry, digest, error);
    if (has_other_type && (manifest ? !manifest->has_layers && !manifest->has_manifests
                                    : error_is(*error, ERROR_INVALID))) {
        g_clear_error(error);
        return skip_entry(walk, entry->media_type);
    }
    /* A registry mirror may have copied only the manifests for its own platforms. */
    if (!manifest && match != PLATFORM_EXACT && walk->registry->http->status == 404) {
        g_clear_error(error);
        return skip_entry(walk, "a manifest that the registry lacks");
    }
    return manifest && (manifest->has_manifests
                            ? walk_index(walk, manifest, match, depth + 1, error)
                            : add_variant(walk, manifest, digest, match, has_siblings, error));
}

static gboolean walk_index(Walk *walk, const OciManifest *index, PlatformMatch inherited, int depth,
                           GError **error)
{
    size_t matching = 0;
    list_foreach (entry, &index->manifests)
        matching += match_platform(&entry->platform) != PLATFORM_MISMATCH;
    list_foreach (entry, &index->manifests)
        if (!walk_entry(walk, entry, inherited, depth, matching > 1, error))
            return FALSE;
    return TRUE;
}

static int compare_match(gconstpointer a, gconstpointer b)
{
    return (int)(*(Variant *const *)a)->match - (int)(*(Variant *const *)b)->match;
}

GPtrArray *variants_collect(Registry *registry, const OciManifest *root, GPtrArray *others,
                            GError **error)
{
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
    Walk walk = { registry, variants, others };
    /* A manifest that the user names is accepted whatever its platform, which often only describes
     * the host on which the image was built. */
    if (!(root->has_manifests ? walk_index(&walk, root, PLATFORM_UNSPECIFIED, 1, error)
                              : add_variant(&walk, root, NULL, PLATFORM_EXACT, FALSE, error)))
        return NULL;
    g_ptr_array_sort(variants, compare_match);
    return g_steal_pointer(&variants);
}
