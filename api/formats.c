#include "api/formats.h"

#include "api/placeholders.h"
#include "api/quantity.h"
#include "base/text.h"

#define DNS_LABEL "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
#define DNS_NAME DNS_LABEL "(\\." DNS_LABEL ")*"
#define LABEL_WORD "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
#define OCTET "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
#define PORT                                                                                       \
    "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
#define REGISTRY_HOST "[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?"
#define REPOSITORY_PART "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
#define QUANTITY "^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$"

#define EXPECTED_NAME                                                                              \
    "a name: use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at "  \
    "each end"

typedef struct {
    const char *name;
    size_t max_length;
    const char *pattern;
    const char *expected;
} PatternFormat;

static const PatternFormat pattern_formats[] = {
    { "name", 253, "^" DNS_NAME "$", EXPECTED_NAME },
    { "optional-name", 253, "^(" DNS_NAME ")?$", EXPECTED_NAME },
    { "host-name", 63, "^" DNS_NAME "$",
      "a host name: use at most 63 lower-case letters, digits, '-' and '.', with a letter or "
      "digit at each end" },
    { "namespace", 63, "^" DNS_LABEL "$",
      "a namespace: use at most 63 lower-case letters, digits and '-', with a letter or digit at "
      "each end" },
    { "label-key", 317, "^((?=[^/]{1,253}/)" DNS_NAME "/)?" LABEL_WORD "$",
      "a key: use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each "
      "end, after an optional prefix such as example.com/" },
    { "label-value", 63, "^(" LABEL_WORD ")?$",
      "a label value: use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at "
      "each end" },
    { "optional-ipv4", 15, "^(" OCTET "(\\." OCTET "){3})?$",
      "an IPv4 address such as 10.66.0.10, with no prefix length and no leading zeros" },
    { "host-port", 259, "^([A-Za-z0-9][-A-Za-z0-9.]*|\\[[0-9A-Fa-f:.]+\\]):" PORT "$",
      "a host and a port, such as 10.0.0.2:9467 or [fd00::2]:9467" },
    { "time-of-day", 5, "^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$",
      "a time of day on the 24-hour clock, such as 02:30" },
    { "secret-key", 253, "^[-._a-zA-Z0-9]+$", "a key: use letters, digits, '-', '_' and '.'" },
    { "image-reference", 1024,
      "^(" REGISTRY_HOST "/)?" REPOSITORY_PART "(/" REPOSITORY_PART
      ")*(:\\w[-\\w.]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$",
      "an image reference such as registry.example.com/images/debian:12" },
};

static char *describe_malformed_quantity(const char *text, const char *quoted)
{
    int digits = (int)strspn(text, "0123456789.");
    const char *unit = text + digits + strspn(text + digits, " ");
    char letter = g_ascii_toupper(*unit);
    if (digits == 0 || digits > 20 || !text_matches(unit, "^(?i)[kmgtp]i?b? *$"))
        return g_strdup_printf("%s is not a quantity; write a size such as 512Mi or 10Gi", quoted);
    return g_strdup_printf("%s is not a quantity; did you mean %.*s%c or %.*s%ci?", quoted, digits,
                           text, letter == 'K' ? 'k' : letter, digits, text, letter);
}

static char *check_quantity(const char *text, gint64 min_bytes)
{
    g_autofree char *quoted = text_quote(text);
    gint64 bytes = 0;
    QuantityResult result = quantity_parse(text, &bytes);
    if (result == QUANTITY_MALFORMED)
        return describe_malformed_quantity(text, quoted);
    if (result == QUANTITY_OVERFLOW)
        return g_strdup_printf("%s is too large; a size must be less than 8Ei", quoted);
    if (bytes >= min_bytes)
        return NULL;
    if (bytes <= 0)
        return g_strdup_printf("%s is not a usable size; it must be greater than zero", quoted);
    if (!text_matches(text, "^[0-9.]{1,20}m?$"))
        return g_strdup_printf("%s is too small; memory must be at least 1Mi", quoted);
    return g_strdup_printf("%s is too small, because it is in %s; did you mean %.*sMi?", quoted,
                           strchr(text, 'm') ? "thousandths of a byte" : "bytes",
                           (int)strcspn(text, "m"), text);
}

static char *check_size(const char *text)
{
    return check_quantity(text, 1);
}

static char *check_memory(const char *text)
{
    return check_quantity(text, MIB);
}

static char *check_amount(const char *text)
{
    return check_quantity(text, 0);
}

/* The value may be a secret, so the message does not quote it. */
static char *check_base64(const char *text)
{
    size_t count = 0, padding = 0;
    for (; *text; text++) {
        if (*text == '\n' || *text == '\r')
            continue;
        if (*text == '=')
            padding++;
        else if (padding || !(g_ascii_isalnum(*text) || strchr("+/", *text)))
            break;
        count++;
    }
    if (!*text && padding <= 2 && count % 4 == 0)
        return NULL;
    return g_strdup("is not base64; encode it with `base64 -w0`");
}

/* A URL may contain a token, so the messages do not quote it. */
static char *check_url(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : NULL;
    if (text_index((const char *const[]){ "http", "https", "file", NULL }, scheme) < 0)
        return g_strdup("is not a URL that begins with http://, https:// or file://");
    if (g_uri_get_userinfo(uri))
        return g_strdup("contains credentials, which every reader of the object would see; "
                        "use a URL without them");
    if (g_strcmp0(scheme, "file") == 0) {
        g_autofree char *path = g_filename_from_uri(text, NULL, NULL);
        if (!path || !text_is_empty(g_uri_get_host(uri)))
            return g_strdup("is not a file URL with an absolute path, such as file:///srv/a.qcow2");
    } else if (text_is_empty(g_uri_get_host(uri))) {
        return g_strdup("is a URL with no host");
    } else if (strpbrk(text, " \t\r\n\"")) {
        return g_strdup("contains white space or a quote; write a space as %20 and a quote as %22");
    }
    return NULL;
}

/* The pattern excludes two forms that GLib accepts: a path, and "UTC+3", which GLib takes to be
 * west of Greenwich. */
static char *check_time_zone(const char *text)
{
    gboolean is_name = text_matches(text, "^(UTC|[A-Z][A-Za-z]+(/[A-Z][-+\\w]{0,30}){1,2})$");
    g_autoptr(GTimeZone) zone = is_name ? g_time_zone_new_identifier(text) : NULL;
    g_autofree char *quoted = text_quote(text);
    return zone ? NULL
                : g_strdup_printf("%s is not a time zone that this host knows; use UTC or a name "
                                  "such as Europe/Berlin, from the package tzdata",
                                  quoted);
}

static char *check_name_pattern(const char *text)
{
    g_autofree char *name = placeholders_fill(text, "name", "0");
    return format_check("name", name);
}

static const struct {
    const char *name;
    char *(*check)(const char *text);
    const char *loose_pattern;
} checked_formats[] = {
    { "size", check_size, QUANTITY },
    { "memory", check_memory, QUANTITY },
    { "amount", check_amount, QUANTITY },
    { "byte", check_base64, "^[A-Za-z0-9+/\\r\\n]*[=\\r\\n]*$" },
    { "url", check_url, "^(?i:https?|file)://" },
    { "time-zone", check_time_zone },
    { "name-pattern", check_name_pattern },
};

char *format_check(const char *format, const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(checked_formats); i++)
        if (g_str_equal(format, checked_formats[i].name))
            return checked_formats[i].check(text);

    for (size_t i = 0; i < G_N_ELEMENTS(pattern_formats); i++) {
        const PatternFormat *known = &pattern_formats[i];
        if (!g_str_equal(format, known->name))
            continue;
        if (strlen(text) <= known->max_length && text_matches(text, known->pattern))
            return NULL;
        g_autofree char *quoted = text_quote(text);
        return g_strdup_printf("%s is not %s", quoted, known->expected);
    }
    g_error("a schema names the unknown format %s", format);
}

FormatPattern format_pattern(const char *format)
{
    for (size_t i = 0; i < G_N_ELEMENTS(checked_formats); i++)
        if (g_strcmp0(format, checked_formats[i].name) == 0)
            return (FormatPattern){ checked_formats[i].loose_pattern };
    for (size_t i = 0; i < G_N_ELEMENTS(pattern_formats); i++)
        if (g_strcmp0(format, pattern_formats[i].name) == 0)
            return (FormatPattern){ pattern_formats[i].pattern, pattern_formats[i].max_length };
    return (FormatPattern){ 0 };
}

gboolean format_is_quantity(const char *format)
{
    return text_index((const char *const[]){ "size", "memory", "amount", NULL }, format) >= 0;
}
