#include "disks/image/url.h"

#include <curl/curl.h>

#include "base/text.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static CURLU *parse(const char *url)
{
    g_autoptr(CURLU) parsed = curl_url();
    return curl_url_set(parsed, CURLUPART_URL, url, CURLU_ALLOW_SPACE) == CURLUE_OK
               ? g_steal_pointer(&parsed)
               : NULL;
}

static char *read_part(CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    if (curl_url_get(parsed, part, &text, flags) != CURLUE_OK)
        return NULL;
    char *copy = g_strdup(text);
    curl_free(text);
    return copy;
}

char *url_origin(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    if (!parsed)
        return NULL;
    g_autofree char *scheme = read_part(parsed, CURLUPART_SCHEME, 0);
    g_autofree char *host = read_part(parsed, CURLUPART_HOST, 0);
    g_autofree char *port = read_part(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    if (!scheme || !host || !port || !text_matches(scheme, "^(?i)https?$"))
        return NULL;
    g_autofree char *origin = g_strdup_printf("%s://%s:%s", scheme, host, port);
    return g_ascii_strdown(origin, -1);
}

char *url_resolve(const char *base, const char *location)
{
    /* Servers send spaces and UTF-8 unescaped. Every other character is left unchanged, since it
     * may be part of a signature. */
    g_autofree char *escaped = g_uri_escape_string(
        location,
        G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS
        "%\"<>\\^`{|}",
        FALSE);
    g_autoptr(CURLU) parsed = parse(base);
    if (!parsed || curl_url_set(parsed, CURLUPART_URL, escaped, 0) != CURLUE_OK)
        return NULL;
    return read_part(parsed, CURLUPART_URL, 0);
}
