#include "disks/registry.h"

#include "base/error.h"
#include "base/text.h"

#define DOCKER_HUB "docker.io"
#define MANIFEST_TYPES                                                                             \
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "        \
    "application/vnd.docker.distribution.manifest.list.v2+json, "                                  \
    "application/vnd.docker.distribution.manifest.v2+json"

typedef struct {
    Http *http;
    ImageReference reference;
    Credentials login; /* It is sent only when the registry asks. */
    const char *scheme;
} Pull;

ImageReference image_reference_parse(const char *text)
{
    size_t first = strcspn(text, "/");
    gboolean has_host = text_matches(text, "^(localhost|[^/]*[.:][^/]*)/");
    const char *path = has_host ? text + first + 1 : text;
    g_autofree char *repository = g_strndup(path, strcspn(path, ":@"));
    const char *digest = strchr(path, '@'), *tag = strchr(path, ':');

    ImageReference reference = { has_host ? g_strndup(text, first) : g_strdup(DOCKER_HUB) };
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

static void pull_clear(Pull *pull)
{
    image_reference_clear(&pull->reference);
    credentials_clear(&pull->login);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pull, pull_clear)

static char *url_of(const Pull *pull, const char *kind, const char *version)
{
    const char *host = pull->reference.host;
    return g_strdup_printf("%s://%s%s/v2/%s/%s/%s", pull->scheme,
                           g_str_equal(host, DOCKER_HUB) ? "registry-1." : "", host,
                           pull->reference.repository, kind, version);
}

static gboolean may_lack_tls(const Pull *pull)
{
    const char *host = pull->reference.host;
    return text_matches(host, "^(localhost|127(\\.[0-9]+){3})(:[0-9]+)?$") ||
           g_strv_contains((const char *const *)pull->http->settings->insecure_registries, host);
}

static json_t *parse_answer(GBytes *answer, GError **error)
{
    gsize length = 0;
    const char *text = g_bytes_get_data(answer, &length);
    json_t *value = length ? json_parse(text, length, NULL) : NULL;
    if (!value)
        fail(error, ERROR_INVALID, "the answer is not JSON; check that the host is a registry");
    return value;
}

static char *challenge_value(const char *challenge, const char *name)
{
    g_autofree char *opening = g_strconcat(name, "=\"", NULL);
    const char *start = strstr(challenge, opening);
    start = start ? start + strlen(opening) : "";
    return g_strndup(start, strcspn(start, "\""));
}

static gboolean fetch_token(Pull *pull, GError **error)
{
    g_autofree char *realm = challenge_value(pull->http->challenge, "realm");
    g_autofree char *service = challenge_value(pull->http->challenge, "service");
    const char *scheme = g_uri_peek_scheme(realm);
    if (g_strcmp0(scheme, "https") != 0 && g_strcmp0(scheme, pull->scheme) != 0)
        return fail(error, ERROR_INVALID, "the registry's token service is not at an https URL");

    g_autofree char *escaped = g_uri_escape_string(service, NULL, FALSE);
    g_autofree char *url =
        g_strdup_printf("%s%cservice=%s&scope=repository:%s:pull", realm,
                        strchr(realm, '?') ? '&' : '?', escaped, pull->reference.repository);
    g_autoptr(GBytes) answer = http_get(pull->http, url, NULL, error);
    g_autoptr(json_t) grant = answer ? parse_answer(answer, error) : NULL;
    const char *token = json_text_at(grant, "token");
    return grant &&
           credentials_set_token(&pull->http->credentials,
                                 token ? token : json_text_at(grant, "access_token"), error);
}

static gboolean log_in(Pull *pull, GError **error)
{
    pull->http->credentials = pull->login;
    pull->login = (Credentials){ 0 };
    return pull->http->credentials.token || !text_matches(pull->http->challenge, "^(?i)bearer ") ||
           fetch_token(pull, error);
}

static GBytes *get_manifest(Pull *pull, const char *version, GError **error)
{
    g_autofree char *url = url_of(pull, "manifests", version);
    return http_get(pull->http, url, MANIFEST_TYPES, error);
}

static GBytes *get_first_manifest(Pull *pull, GError **error)
{
    const char *version = pull->reference.version;
    credentials_clear(&pull->http->credentials);
    GBytes *manifest = get_manifest(pull, version, error);
    if (!manifest && pull->http->lacks_tls && may_lack_tls(pull)) {
        g_clear_error(error);
        pull->scheme = "http";
        manifest = get_manifest(pull, version, error);
    }
    if (!manifest && pull->http->challenge) {
        g_clear_error(error);
        manifest = log_in(pull, error) ? get_manifest(pull, version, error) : NULL;
    }
    return manifest;
}

static gboolean check_digest(const char *digest, GError **error)
{
    return (digest && text_matches(digest, "^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$")) ||
           fail(error, ERROR_INVALID, "a digest of the image is neither sha256 nor sha512");
}

/* Takes over `answer`, which may be NULL. */
static json_t *read_manifest(GBytes *answer, const char *version, GError **error)
{
    g_autoptr(GBytes) bytes = answer;
    const char *expected = strchr(version, ':');
    if (!bytes || (expected && !check_digest(version, error)))
        return NULL;
    g_autofree char *found = g_compute_checksum_for_bytes(
        g_str_has_prefix(version, "sha512:") ? G_CHECKSUM_SHA512 : G_CHECKSUM_SHA256, bytes);
    if (!expected || g_str_equal(found, expected + 1))
        return parse_answer(bytes, error);
    fail(error, ERROR_INVALID, "the registry's manifest does not match its digest %s", version);
    return NULL;
}

static json_t *find_manifest(Pull *pull, GError **error)
{
    g_autoptr(json_t) first =
        read_manifest(get_first_manifest(pull, error), pull->reference.version, error);
    if (!json_at(first, "manifests"))
        return g_steal_pointer(&first);

    size_t i;
    json_t *entry;
    json_array_foreach (json_at(first, "manifests"), i, entry) {
        const char *digest = json_text_at(entry, "digest");
        if (!json_at(entry, "platform") || (json_text_is(entry, "platform.os", "linux") &&
                                            json_text_is(entry, "platform.architecture", "amd64")))
            return check_digest(digest, error)
                       ? read_manifest(get_manifest(pull, digest, error), digest, error)
                       : NULL;
    }
    fail(error, ERROR_INVALID, "the container image has no variant for linux/amd64");
    return NULL;
}

static void expect_digest(Intake *intake, const char *digest)
{
    g_auto(GStrv) parts = g_strsplit(digest, ":", 2);
    json_t *checksum = json_pack("{s:s}", parts[0], parts[1]);
    /* The tag may have moved since the last try. */
    if (!json_same(checksum, intake->checksum))
        intake_drop(intake);
    json_decref(intake->checksum);
    intake->checksum = checksum;
}

gboolean registry_download(Http *http, const char *image, const json_t *secret, LayerCursor *cursor,
                           Intake *intake, gboolean *is_archive, GError **error)
{
    g_auto(Pull) pull = { http, image_reference_parse(image), .scheme = "https" };
    if (!credentials_read(secret, pull.reference.host, &pull.login, error))
        return FALSE;
    g_autoptr(json_t) manifest = find_manifest(&pull, error);
    if (!manifest) {
        g_prefix_error(error, "cannot get the manifest from %s: ", pull.reference.host);
        return FALSE;
    }

    json_t *layers = json_at(manifest, "layers");
    if (!json_same(layers, cursor->layers)) {
        json_decref(cursor->layers);
        *cursor = (LayerCursor){ json_incref(layers) };
    }
    if (cursor->depth >= json_array_size(layers))
        return fail(error, ERROR_INVALID,
                    "the container image has no file in /disk, so it is not a containerDisk");
    json_t *layer = json_array_get(layers, json_array_size(layers) - 1 - cursor->depth);
    const char *digest = json_text_at(layer, "digest"), *type = json_text_at(layer, "mediaType");
    if (!check_digest(digest, error))
        return FALSE;

    *is_archive = !type || strstr(type, ".tar");
    expect_digest(intake, digest);
    g_autofree char *url = url_of(&pull, "blobs", digest);
    return http_download(http, url, intake, error);
}
