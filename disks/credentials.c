#include "disks/credentials.h"

#include "api/object.h"
#include "base/error.h"
#include "base/text.h"

#define DOCKER_CONFIG ".dockerconfigjson"

/* `echo | base64` leaves a line break at the end. */
static char *decode(const json_t *encoded)
{
    if (!json_is_string(encoded))
        return NULL;
    gsize length = 0;
    g_autofree char *bytes = (char *)g_base64_decode(json_string_value(encoded), &length);
    while (length && (bytes[length - 1] == '\n' || bytes[length - 1] == '\r'))
        length--;
    return g_strndup(bytes ? bytes : "", length);
}

/* A key is a host, or a URL on it. */
static gboolean names_registry(const char *key, const char *registry)
{
    const char *start = strstr(key, "://") ? strstr(key, "://") + 3 : key;
    g_autofree char *host = g_strndup(start, strcspn(start, "/"));
    return g_ascii_strcasecmp(host, registry) == 0 ||
           (g_str_equal(registry, "docker.io") && g_str_has_suffix(host, ".docker.io"));
}

static void read_docker_config(const char *text, const char *registry, Credentials *credentials)
{
    g_autoptr(json_t) config = json_loads(text_skip_bom(text), 0, NULL);
    const char *key;
    json_t *entry;
    json_object_foreach (json_at(config, "auths"), key, entry) {
        if (credentials->user || !names_registry(key, registry))
            continue;
        g_autofree char *pair = decode(json_at(entry, "auth"));
        const char *colon = pair ? strchr(pair, ':') : NULL;
        credentials->user = colon ? g_strndup(pair, (gsize)(colon - pair))
                                  : g_strdup(json_text_at(entry, "username"));
        credentials->password = g_strdup(colon ? colon + 1 : json_text_at(entry, "password"));
    }
}

gboolean credentials_read(const json_t *secret, const char *registry, Credentials *credentials,
                          GError **error)
{
    if (!secret)
        return TRUE;
    json_t *data = json_at(secret, "data");
    g_autofree char *config = registry ? decode(json_object_get(data, DOCKER_CONFIG)) : NULL;
    if (config) {
        read_docker_config(config, registry, credentials);
        return credentials->user ||
               fail(error, ERROR_INVALID,
                    "the " DOCKER_CONFIG " of secret/%s has no login for %s; add one to its auths",
                    object_name(secret), registry);
    }

    g_autofree char *token = decode(json_at(data, "token"));
    if (token)
        return credentials_set_token(credentials, token, error);
    credentials->user = decode(json_at(data, "username"));
    credentials->password = decode(json_at(data, "password"));
    return (credentials->user && credentials->password) ||
           fail(error, ERROR_INVALID,
                "secret/%s has no credentials; give it the keys username and password, or token%s",
                object_name(secret), registry ? ", or " DOCKER_CONFIG : "");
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
