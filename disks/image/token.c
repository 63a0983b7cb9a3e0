#include "disks/image/token.h"

#include "base/error.h"
#include "base/text.h"
#include "disks/image/url.h"

static void add_parameter(GString *url, const char *name, const char *value)
{
    if (text_is_empty(value))
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(url, value, ":/,", FALSE);
}

static char *token_url(const Challenge *challenge, const char *repository)
{
    GString *url = g_string_new_len(challenge->realm, (gssize)strcspn(challenge->realm, "#"));
    g_autofree char *default_scope = g_strdup_printf("repository:%s:pull", repository);
    g_auto(GStrv) scopes =
        g_strsplit(text_is_empty(challenge->scope) ? default_scope : challenge->scope, " ", -1);
    add_parameter(url, "service", challenge->service);
    for (char **scope = scopes; *scope; scope++)
        add_parameter(url, "scope", *scope);
    return g_string_free(url, FALSE);
}

gboolean token_fetch(Http *http, const Challenge *challenge, const char *repository,
                     const Credentials *login, Credentials *token, GError **error)
{
    g_autofree char *origin = challenge->realm ? url_origin(challenge->realm) : NULL;
    if (!origin ||
        (!g_str_has_prefix(origin, "https:") && g_str_has_prefix(http->origin, "https:")))
        return fail(error, ERROR_INVALID, "the registry's token service is not at an https URL");

    g_autofree char *url = token_url(challenge, repository);
    g_auto(Http) service = http_new(http->settings, http->ca_bundle_base64, http->cancellable);
    http_authorize(&service, url, login);
    g_autoptr(GBytes) body = http_get(&service, url, NULL, error);
    http->retry_after_s = service.retry_after_s;
    if (!body) {
        g_prefix_error(error, "cannot get a token: ");
        return FALSE;
    }

    gsize length = 0;
    const char *text = g_bytes_get_data(body, &length);
    g_autoptr(json_t) grant = length ? json_parse(text, length, NULL) : NULL;
    const char *granted = json_text_at(grant, "token");
    if (text_is_empty(granted))
        granted = json_text_at(grant, "access_token");
    return granted ? credentials_set_token(token, granted, error)
                   : fail(error, ERROR_INVALID,
                          "the answer of the registry's token service holds no token");
}
