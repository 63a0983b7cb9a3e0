#include "model/redaction.h"

#include "base/text.h"
#include "model/membership.h"

#define URL_START "(?i)\\b[a-z][a-z0-9+]{0,15}://"
/* Some servers accept parameters in the path, without a preceding question mark. */
#define PARAMETER_SEPARATORS "?#;&"
#define QUERY "[^\\s\"]*[^\\s\":;,]"

/* Tools store a copy or checksum of the manifest in annotations, in various encodings. */
#define REVEALING_ANNOTATION_KEY                                                                   \
    "(?i)applied|original|manifest|checksum|digest|hash|sha[0-9]|md5|user.?data|cloud.?init"       \
    "|secret|token|password"
#define REVEALING_ANNOTATION_VALUE "(?i)userdata|#cloud-config|^#!|^H4sI"

char *redact_matches(RedactionRule *rules, const char *text)
{
    char *result = g_strdup(text);
    for (RedactionRule *rule = rules; rule->pattern; rule++) {
        if (!rule->regex)
            rule->regex = g_regex_new(rule->pattern, G_REGEX_RAW, 0, NULL);
        g_autofree char *before = result;
        result = g_regex_replace_literal(rule->regex, before, -1, 0, HIDDEN, 0, NULL);
        /* If the text exceeds the regex engine's limits, hide all of it. */
        if (!result)
            return g_strdup(HIDDEN);
    }
    return result;
}

static gboolean may_have_credentials(const char *text)
{
    return text && strchr(text, '/') && strpbrk(text, "@" PARAMETER_SEPARATORS);
}

char *redact_urls(const char *text)
{
    static RedactionRule rules[] = {
        { URL_START "\\K[^\\s/]+(?=@)" },
        /* Without the skip, each "://" in a long word would start another scan to its end. */
        { URL_START "[^\\s" PARAMETER_SEPARATORS "]*+(*SKIP)[" PARAMETER_SEPARATORS "]\\K" QUERY },
        /* A message may quote only the URL's path and query. */
        { "/[^\\s?/]*+\\?\\K" QUERY },
        { NULL },
    };
    return may_have_credentials(text) ? redact_matches(rules, text) : g_strdup(text);
}

/* The static functions below return a replacement value, or NULL to keep the original. */

static json_t *redact_text(const char *text)
{
    g_autofree char *safe = may_have_credentials(text) ? redact_urls(text) : NULL;
    if (!safe || g_str_equal(safe, text))
        return NULL;
    return json_string(g_utf8_validate(safe, -1, NULL) ? safe : HIDDEN);
}

/* The field is a single URL, so everything after the first separator is hidden, whatever characters
 * it contains. */
static json_t *redact_url_field(const char *url)
{
    if (!strpbrk(url, PARAMETER_SEPARATORS))
        return redact_text(url);
    g_autofree char *safe = redact_urls(url);
    size_t length = strcspn(safe, PARAMETER_SEPARATORS);
    return safe[length] ? json_sprintf("%.*s" HIDDEN, (int)length + 1, safe) : json_string(safe);
}

static json_t *redact_field(const char *key, const char *text)
{
    /* A digest of user data would let a reader test guesses at a short secret in the data. */
    static const char *const hidden[] = { "userData", "userDataBase64", "digest", NULL };
    static const char *const settings_keys[] = { "provisioning", "currentValue", "desiredValue",
                                                 NULL };
    if (text_index(hidden, key) >= 0 || g_str_has_suffix(key, "Digest") ||
        (g_str_has_prefix(text, "sha256:") && text_index(settings_keys, key) >= 0))
        return json_string(HIDDEN);
    return g_str_equal(key, "url") ? redact_url_field(text) : redact_text(text);
}

static json_t *redact_annotation(const char *key, const char *text)
{
    gboolean is_revealing = g_str_has_prefix(key, "dvpnode.io/")
                                ? g_str_equal(key, TEMPLATE_ANNOTATION)
                                : text_matches(key, REVEALING_ANNOTATION_KEY) ||
                                      text_matches(text, REVEALING_ANNOTATION_VALUE);
    return is_revealing ? json_string(HIDDEN) : redact_text(text);
}

/* `name` is the key under which `value` appears. */
static json_t *redact_value(const char *name, json_t *value)
{
    if (json_is_string(value))
        return redact_field(name, json_string_value(value));

    json_t *copy = NULL, *item;
    size_t i;
    json_array_foreach (value, i, item) {
        json_t *redacted = redact_value(name, item);
        if (redacted && !copy)
            copy = json_copy(value);
        if (redacted)
            json_array_set_new(copy, i, redacted);
    }
    /* Labels are not redacted, since a selector could reveal their values anyway. */
    if (!json_is_object(value) || g_str_equal(name, "labels"))
        return copy;

    gboolean has_annotations =
        g_str_equal(name, "annotations") || g_str_equal(name, "additionalAnnotations");
    const char *key;
    json_object_foreach (value, key, item) {
        json_t *redacted = has_annotations && json_is_string(item)
                               ? redact_annotation(key, json_string_value(item))
                               : redact_value(key, item);
        if (redacted && !copy)
            copy = json_copy(value);
        if (redacted)
            json_object_set_new(copy, key, redacted);
    }
    return copy;
}

json_t *redaction_apply(json_t *object)
{
    json_t *redacted = redact_value("", object);
    return redacted ? redacted : json_incref(object);
}

void redaction_check_write(const json_t *before, const json_t *object, Problems *problems)
{
    static const char *const fields[] = {
        "spec.cloudInit.userData",
        "spec.template.spec.cloudInit.userData",
        "spec.provisioning.userData",
        "spec.dataSource.http.url",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const char *text = json_text_at(object, fields[i]);
        if (text && text_matches(text, "^(\\S+[" PARAMETER_SEPARATORS "])?\\(hidden\\)$") &&
            !json_same_at(before, object, fields[i]))
            problems_add(problems, SEVERITY_ERROR, fields[i],
                         "has " HIDDEN " in place of its value, as a read-only user sees it; get "
                         "the object again as a user with write access");
    }
}
