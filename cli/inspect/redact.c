#include "cli/inspect/redact.h"

#include "base/text.h"
#include "model/userdata.h"

/* As in "password: ", "API_TOKEN=" and "--token ". */
#define SECRET_LABEL                                                                               \
    "(?i)(?:(?:passw(?:or)?d|passphrase|secret|token|[-_]key|apikey)[\"']?[ \\t]*[:=][ \\t]*"      \
    "|--(?:password|token) +|\\b(?:Bearer|Authorization: Basic) +)[\"']?"
#define HARMLESS_ANNOTATIONS                                                                       \
    "^dvpnode\\.io/(paused|dedicated-cores|hugepages|removal|disruption-approved|drained"          \
    "|drain-requested)$"

enum {
    MIN_SECRET_LENGTH = 6,
};

char *redact_credentials(const char *text)
{
    static RedactionRule rules[] = {
        { "(?i)\\bhttps?://[^\\s/]++/\\K[^\\s?#\"]+(?=/)" },
        { "(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*-----|\\z)" },
        { SECRET_LABEL "\\K[^\\s\"']+" },
        { "\\beyJ[-\\w]++(*SKIP)\\.[-\\w]++\\.[-\\w]*" }, /* A JSON web token. */
        { "\\$(1|2[aby]|5|6|y)\\$[$./\\w=]{8,}" },        /* A password's hash. */
        { NULL },
    };
    g_autofree char *plain = redact_urls(text);
    return redact_matches(rules, plain);
}

void redact_texts(json_t *value, char *(*redact)(const char *text))
{
    size_t i;
    const char *key;
    json_t *item;
    json_array_foreach (value, i, item)
        redact_texts(item, redact);
    json_object_foreach (value, key, item)
        redact_texts(item, redact);
    if (json_is_string(value)) {
        g_autofree char *safe = redact(json_string_value(value));
        if (json_string_set(value, safe) != 0)
            json_string_set(value, HIDDEN);
    }
}

void redact_value(const TypeInfo *type, gpointer value)
{
    g_autoptr(json_t) json = type_to_json(type, value);
    redact_texts(json, redact_urls);
    type_from_json(type, value, json);
}

static char *hide(const char *text G_GNUC_UNUSED)
{
    return g_strdup(HIDDEN);
}

void redact_object(json_t *object)
{
    g_autoptr(json_t) redacted = redaction_apply(object);
    if (redacted != object)
        json_object_update(object, redacted);
    redact_texts(json_at(object, "data"), hide);
}

static void hide_possible_secrets(json_t *value)
{
    size_t i;
    const char *key, *name;
    json_t *item, *annotation;
    json_array_foreach (value, i, item)
        hide_possible_secrets(item);
    json_object_foreach (value, key, item) {
        if (g_str_equal(key, "caBundle"))
            redact_texts(item, hide);
        json_object_foreach (text_matches(key, "[aA]nnotations$") ? item : NULL, name, annotation)
            if (!text_matches(name, HARMLESS_ANNOTATIONS))
                redact_texts(annotation, hide);
        hide_possible_secrets(item);
    }
}

void redact_object_fully(json_t *object)
{
    redact_object(object);
    hide_possible_secrets(object);
}

static void add_matches(GHashTable *secrets, const char *text, const GRegex *regex)
{
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_hash_table_add(secrets, g_match_info_fetch(match, 0));
}

/* Most words in user data are harmless, and hiding them all would make a log useless. A word counts
 * as a secret if it follows a SECRET_LABEL, or is long and mixes letters with digits. */
static void add_user_data(GHashTable *secrets, const char *text)
{
    static GRegex *regex;
    if (!regex)
        regex = g_regex_new(SECRET_LABEL "\\K[^\\s\"']+|(?<![\\w+])(?=[\\w+]*\\d)(?=[\\w+]*[a-z])"
                                         "[\\w+]{10,}",
                            G_REGEX_RAW, 0, NULL);
    if (text)
        add_matches(secrets, text, regex);
}

static char *decode(const char *encoded)
{
    g_autoptr(GBytes) bytes = userdata_from_base64(encoded ? encoded : "");
    gsize length = 0;
    const char *data = g_bytes_get_data(bytes, &length);
    return g_strndup(length ? data : "", length);
}

static void add_cloud_init(GHashTable *secrets, const CloudInit *cloud_init)
{
    g_autofree char *decoded = decode(cloud_init->user_data_base64);
    add_user_data(secrets, decoded);
    add_user_data(secrets, cloud_init->user_data);
}

static void add_secrets(GHashTable *secrets, const Object *object)
{
    if (object->kind->id == KIND_INSTANCE)
        add_cloud_init(secrets, &as_instance(object)->spec.cloud_init);
    if (object->kind->id == KIND_VM)
        add_user_data(secrets, as_vm(object)->spec.provisioning.user_data);
    if (object->kind->id != KIND_SECRET)
        return;
    list_foreach (entry, &as_secret(object)->data) {
        char *text = g_strstrip(decode(entry->value));
        add_user_data(secrets, text);
        g_hash_table_add(secrets, text);
    }
}

static int longest_first(gconstpointer a, gconstpointer b)
{
    return (int)strlen(b) - (int)strlen(a);
}

char *redact_log(const char *text, const GPtrArray *objects)
{
    g_autoptr(GHashTable) secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; *text && i < objects->len; i++)
        add_secrets(secrets, objects->pdata[i]);
    g_autoptr(GString) log = g_string_new(text);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(secrets), longest_first);
    for (GList *each = sorted; each && strlen(each->data) >= MIN_SECRET_LENGTH; each = each->next)
        if (g_utf8_validate(each->data, -1, NULL))
            g_string_replace(log, each->data, HIDDEN, 0);
    return redact_credentials(log->str);
}
