#include "disks/image/credentials.h"

#include "base/error.h"
#include "base/text.h"

#define DOCKER_CONFIG ".dockerconfigjson"

/* Decodes base64, and strips the trailing newline that `echo | base64` leaves. */
static char *decode(const char *encoded)
{
    if (!encoded)
        return NULL;
    gsize length = 0;
    g_autofree char *bytes = (char *)g_base64_decode(encoded, &length);
    while (length && (bytes[length - 1] == '\n' || bytes[length - 1] == '\r'))
        length--;
    return g_strndup(bytes ? bytes : "", length);
}

/* Leaves `best` empty if the configuration has no login for the image. */
static void find_login(const json_t *config, const ImageReference *image, DockerLogin *best)
{
    size_t best_match = 0;
    const char *key;
    json_t *entry;
    json_object_foreach (json_at(config, "auths"), key, entry) {
        size_t match = image_reference_match(image, key);
        g_auto(DockerLogin) login = { 0 };
        typed_from_json(&login, entry);
        /* A credential helper leaves an empty entry behind. */
        if (match > best_match && (!text_is_empty(login.auth) || !text_is_empty(login.username) ||
                                   !text_is_empty(login.registrytoken))) {
            typed_set(best, &login);
            best_match = match;
        }
    }
}

static gboolean read_docker_config(const Secret *secret, const char *text,
                                   const ImageReference *image, Credentials *credentials,
                                   GError **error)
{
    g_autoptr(json_t) config = json_loads(text_skip_bom(text), 0, NULL);
    g_auto(DockerLogin) login = { 0 };
    find_login(config, image, &login);
    if (!text_is_empty(login.registrytoken))
        return credentials_set_token(credentials, login.registrytoken, error);

    g_autofree char *pair = decode(login.auth);
    const char *colon = pair ? strchr(pair, ':') : NULL;
    credentials->user = colon ? g_strndup(pair, (gsize)(colon - pair)) : g_strdup(login.username);
    credentials->password = g_strdup(colon ? colon + 1 : login.password);
    return credentials->user ||
           fail(error, ERROR_INVALID,
                "the " DOCKER_CONFIG " of secret/%s has no login for %s/%s; add one to its auths",
                object_name(secret), image->host, image->repository);
}

gboolean credentials_read(const Secret *secret, const ImageReference *image,
                          Credentials *credentials, GError **error)
{
    if (!secret)
        return TRUE;
    const TextMap *data = &secret->data;
    g_autofree char *config = image ? decode(map_get(data, DOCKER_CONFIG)) : NULL;
    if (config)
        return read_docker_config(secret, config, image, credentials, error);

    g_autofree char *token = decode(map_get(data, "token"));
    if (token)
        return credentials_set_token(credentials, token, error);
    credentials->user = decode(map_get(data, "username"));
    credentials->password = decode(map_get(data, "password"));
    return (credentials->user && credentials->password) ||
           fail(error, ERROR_INVALID,
                "secret/%s has no credentials; give it the keys username and password, or token%s",
                object_name(secret), image ? ", or " DOCKER_CONFIG : "");
}

gboolean credentials_set_token(Credentials *credentials, const char *token, GError **error)
{
    if (!token || !text_matches(token, "^[!-~]+$"))
        return fail(error, ERROR_INVALID,
                    "the token is empty, or holds spaces or control characters");
    credentials_clear(credentials);
    credentials->token = g_strdup(token);
    return TRUE;
}

void credentials_clear(Credentials *credentials)
{
    g_clear_pointer(&credentials->token, g_free);
    g_clear_pointer(&credentials->user, g_free);
    g_clear_pointer(&credentials->password, g_free);
}
