#include "disks/image/registry.h"

#include "base/error.h"
#include "base/text.h"
#include "disks/image/token.h"
#include "disks/image/url.h"

#define MANIFEST_TYPES                                                                             \
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "        \
    "application/vnd.docker.distribution.manifest.list.v2+json, "                                  \
    "application/vnd.docker.distribution.manifest.v2+json"

enum {
    /* Per request. The registry may send two challenges, and so may a host that it redirects to. */
    MAX_CHALLENGES = 4,
};

gboolean registry_open(Registry *registry, Http *http, const char *image, const Secret *secret,
                       GError **error)
{
    *registry = (Registry){ http, image_reference_parse(image) };
    return credentials_read(secret, &registry->reference, &registry->login, error);
}

void registry_clear(Registry *registry)
{
    image_reference_clear(&registry->reference);
    credentials_clear(&registry->login);
    g_free(registry->base_url);
}

static gboolean is_from_registry(const Registry *registry)
{
    g_autofree char *origin = url_origin(registry->base_url);
    return g_strcmp0(origin, registry->http->origin) == 0;
}

/* Clears `error` if the request should be retried, or replaces it if the login fails. A host that
 * is only a redirect target gets an anonymous token, because the login must reach neither that host
 * nor a token service that it names. */
static gboolean answer_challenge(Registry *registry, GError **error)
{
    Http *http = registry->http;
    const Credentials *login = is_from_registry(registry) ? &registry->login : &(Credentials){ 0 };
    const Challenge *bearer = challenges_find(http->challenges, "bearer");
    gboolean can_use_login =
        login->token || (login->user && challenges_find(http->challenges, "basic"));
    if (!bearer && !can_use_login)
        return FALSE;

    g_clear_error(error);
    g_auto(Credentials) token = { 0 };
    if (bearer && !login->token &&
        !token_fetch(http, bearer, registry->reference.repository, login, &token, error) &&
        !(can_use_login && error_is(*error, ERROR_INVALID)))
        return FALSE;
    g_clear_error(error);
    http_authorize(http, http->origin, token.token ? &token : login);
    return TRUE;
}

/* Adds the challenge to `answered`. A repeat means that the server rejected the answer. */
static gboolean is_new_challenge(const Http *http, GHashTable *answered)
{
    const Challenge *bearer = challenges_find(http->challenges, "bearer");
    return http->challenges->len && g_hash_table_size(answered) < MAX_CHALLENGES &&
           g_hash_table_add(answered,
                            g_strjoin(" ", http->origin, bearer ? bearer->scope : NULL, NULL));
}

/* The response body goes to `ingest` if that is not NULL, and otherwise to `body`. */
static gboolean request(Registry *registry, const char *kind, const char *version, Ingest *ingest,
                        GBytes **body, GError **error)
{
    Http *http = registry->http;
    g_autofree char *url = g_strdup_printf("%s/%s/%s", registry->base_url, kind, version);
    const char *accept = g_str_equal(kind, "manifests") ? MANIFEST_TYPES : NULL;
    g_autoptr(GHashTable) answered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    do {
        if (ingest ? http_download(http, url, ingest, error)
                   : (*body = http_get(http, url, accept, error)) != NULL)
            return TRUE;
    } while (is_new_challenge(http, answered) && answer_challenge(registry, error));

    if (http->challenges->len && !is_from_registry(registry))
        g_prefix_error(
            error, "the registry redirects to %s, which does not get its login: ", http->origin);
    return FALSE;
}

static gboolean check_digest(const char *digest, GError **error)
{
    return (digest && text_matches(digest, "^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$")) ||
           fail(error, ERROR_INVALID, "a digest of the image is neither sha256 nor sha512");
}

static json_t *get_json(Registry *registry, const char *kind, const char *version, GError **error)
{
    g_autoptr(GBytes) body = NULL;
    if (!request(registry, kind, version, NULL, &body, error))
        return NULL;
    const char *expected = strchr(version, ':');
    g_autofree char *found = g_compute_checksum_for_bytes(
        g_str_has_prefix(version, "sha512:") ? G_CHECKSUM_SHA512 : G_CHECKSUM_SHA256, body);
    if (expected && !g_str_equal(found, expected + 1)) {
        fail(error, ERROR_INVALID, "the registry's answer does not match its digest %s", version);
        return NULL;
    }
    gsize length = 0;
    const char *text = g_bytes_get_data(body, &length);
    json_t *value = length ? json_parse(text, length, NULL) : NULL;
    if (!value)
        fail(error, ERROR_INVALID, "the answer is not JSON; check that the host is a registry");
    return value;
}

static OciManifest *get_manifest(Registry *registry, const char *version, GError **error)
{
    g_autoptr(json_t) json = get_json(registry, "manifests", version, error);
    if (!json)
        return NULL;
    OciManifest *manifest = g_new0(OciManifest, 1);
    typed_from_json(manifest, json);
    return manifest;
}

static gboolean allows_plain_http(const Registry *registry)
{
    const char *host = registry->reference.host;
    g_autofree char *url = g_strconcat("http://", host, NULL), *origin = url_origin(url);
    for (char **listed = registry->http->settings->insecure_registries; *listed; listed++) {
        g_autofree char *listed_url =
            g_strconcat(strstr(*listed, "://") ? "" : "http://", *listed, NULL);
        g_autofree char *listed_origin = url_origin(listed_url);
        if (origin && g_strcmp0(origin, listed_origin) == 0)
            return TRUE;
    }
    return text_matches(host, "^(localhost|127(\\.[0-9]+){3})(:[0-9]+)?$");
}

static OciManifest *get_root_over(Registry *registry, const char *scheme, GError **error)
{
    const ImageReference *image = &registry->reference;
    g_free(registry->base_url);
    registry->base_url = g_strdup_printf("%s://%s%s/v2/%s", scheme,
                                         g_str_equal(image->host, DOCKER_HUB) ? "registry-1." : "",
                                         image->host, image->repository);
    return get_manifest(registry, image->version, error);
}

OciManifest *registry_get_root(Registry *registry, GError **error)
{
    const ImageReference *image = &registry->reference;
    if (strchr(image->version, ':') && !check_digest(image->version, error))
        return NULL;
    gboolean is_insecure = allows_plain_http(registry);
    if (is_insecure && g_str_has_suffix(image->host, ":80"))
        return get_root_over(registry, "http", error);
    OciManifest *root = get_root_over(registry, "https", error);
    if (root || registry->http->origin)
        return root;
    if (!is_insecure) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        fail(error, cause->code, "%s%s", cause->message,
             error_is(cause, ERROR_FAILED)
                 ? "; a registry without TLS has to be in [images] insecure_registries"
                 : "");
        return NULL;
    }

    /* An untrusted certificate shows that this port has TLS. If the reference has no port, the
     * certificate may belong to another server, while the registry is on port 80. */
    gboolean has_tls = registry->http->is_untrusted;
    if (has_tls && strchr(image->host, ':'))
        return NULL;
    g_autoptr(GError) tls_error = g_steal_pointer(error);
    root = get_root_over(registry, "http", error);
    /* A port with TLS answers plain http with 400. */
    if (!root && (registry->http->status == 400 || (has_tls && !registry->http->origin))) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&tls_error));
    }
    return root;
}

OciManifest *registry_get_manifest(Registry *registry, const char *digest, GError **error)
{
    return check_digest(digest, error) ? get_manifest(registry, digest, error) : NULL;
}

OciConfig *registry_get_config(Registry *registry, const char *digest, GError **error)
{
    g_autoptr(json_t) json =
        check_digest(digest, error) ? get_json(registry, "blobs", digest, error) : NULL;
    if (!json)
        return NULL;
    OciConfig *config = g_new0(OciConfig, 1);
    typed_from_json(config, json);
    return config;
}

static gboolean ingest_embedded(const char *base64, Ingest *ingest, GCancellable *cancellable,
                                GError **error)
{
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(base64, &length);
    return ingest_begin(ingest, (gint64)length, error) &&
           ingest_write(ingest, bytes, length, cancellable, error);
}

gboolean registry_download(Registry *registry, const OciDescriptor *descriptor, Ingest *ingest,
                           GError **error)
{
    const char *digest = descriptor->digest, *data = descriptor->data;
    registry->http->status = 0;
    if (!check_digest(digest, error))
        return FALSE;
    ChecksumSpec *checksum = g_new0(ChecksumSpec, 1);
    text_set(g_str_has_prefix(digest, "sha512:") ? &checksum->sha512 : &checksum->sha256,
             strchr(digest, ':') + 1);
    /* The data received so far may belong to another blob. */
    if (!typed_equal(checksum, ingest->checksum))
        ingest_drop(ingest);
    typed_free(ingest->checksum);
    ingest->checksum = checksum;
    return text_is_empty(data) ? request(registry, "blobs", digest, ingest, NULL, error)
                               : ingest_embedded(data, ingest, registry->http->cancellable, error);
}
