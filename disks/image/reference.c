#include "disks/image/reference.h"

#include <fnmatch.h>

#include "base/text.h"

static char *canonical_host(const char *text, size_t length)
{
    g_autofree char *host = g_ascii_strdown(text, (gssize)length);
    return text_matches(host, "^(index|registry-1)\\.docker\\.io$") ? g_strdup(DOCKER_HUB)
                                                                    : g_steal_pointer(&host);
}

ImageReference image_reference_parse(const char *text)
{
    size_t first = strcspn(text, "/");
    gboolean has_host = text_matches(text, "^(localhost|[^/]*[.:][^/]*)/");
    const char *path = has_host ? text + first + 1 : text;
    g_autofree char *repository = g_strndup(path, strcspn(path, ":@"));
    const char *digest = strchr(path, '@'), *tag = strchr(path, ':');

    ImageReference reference = { has_host ? canonical_host(text, first) : g_strdup(DOCKER_HUB) };
    gboolean is_official = g_str_equal(reference.host, DOCKER_HUB) && !strchr(repository, '/');
    reference.repository = g_strconcat(is_official ? "library/" : "", repository, NULL);
    reference.version = g_strdup(digest ? digest + 1 : tag ? tag + 1 : "latest");
    return reference;
}

void image_reference_clear(ImageReference *reference)
{
    g_free(reference->host);
    g_free(reference->repository);
    g_free(reference->version);
}

/* Replaces dots with slashes, so that a wildcard matches within one label, as in the kubelet. */
static char *host_as_path(const char *host)
{
    return g_strdelimit(g_strconcat(host, strchr(host, ':') ? "" : ":443", NULL), ".", '/');
}

static gboolean matches_host(const char *pattern, const char *host)
{
    g_autofree char *pattern_path = host_as_path(pattern), *host_path = host_as_path(host);
    return fnmatch(pattern_path, host_path, FNM_PATHNAME) == 0;
}

size_t image_reference_match(const ImageReference *reference, const char *key)
{
    const char *start = strstr(key, "://") ? strstr(key, "://") + 3 : key;
    size_t host_length = strcspn(start, "/");
    g_autofree char *host = canonical_host(start, host_length);
    if (!matches_host(host, reference->host))
        return 0;

    const char *given = start + host_length;
    g_autofree char *path = g_strconcat(given, g_str_has_suffix(given, "/") ? "" : "/", NULL);
    g_autofree char *repository = g_strconcat("/", reference->repository, "/", NULL);
    /* Old versions of `docker login` write the API version into the key. */
    const char *prefix = !g_str_has_prefix(repository, path) && text_matches(path, "^/v[12]/")
                             ? path + strlen("/v1")
                             : path;
    return g_str_has_prefix(repository, prefix) ? 2 * strlen(prefix) + !strchr(host, '*') : 0;
}
