#include "api/schema.h"

#include "api/formats.h"
#include "base/text.h"

enum {
    MAX_KEY_IN_PATH = 320,
};

json_t *schema_load(const char *name)
{
    static json_t *loaded;
    loaded = loaded ? loaded : json_object();
    for (const SchemaText *each = schema_texts; each->name; each++)
        if (g_str_equal(each->name, name) && !json_object_get(loaded, name))
            json_object_set_new(loaded, name, json_loads(each->json, 0, NULL));
    return json_object_get(loaded, name);
}

json_t *schema_of_field(const json_t *schema, const char *key)
{
    json_t *known = json_object_get(json_at(schema, "properties"), key);
    return known ? known : json_at(schema, "additionalProperties");
}

static char *path_of_field(const char *path, const char *key)
{
    g_autofree char *start = g_strndup(key, MAX_KEY_IN_PATH);
    g_autofree char *printable = text_printable(start, "");
    return g_strconcat(path, *path ? "." : "", printable, NULL);
}

/* Returns the keys of an object or the strings of an array, NULL-terminated. They are borrowed. */
static const char **list_choices(json_t *choices)
{
    GPtrArray *list = g_ptr_array_new();
    const char *key;
    size_t i;
    json_t *value;
    json_object_foreach (choices, key, value)
        g_ptr_array_add(list, (gpointer)key);
    json_array_foreach (choices, i, value)
        g_ptr_array_add(list, (gpointer)json_string_value(value));
    g_ptr_array_add(list, NULL);
    return (const char **)g_ptr_array_free(list, FALSE);
}

static char *suggest(const char *text, json_t *choices)
{
    g_autofree const char **list = list_choices(choices);
    const char *nearest = text_nearest(text, list);
    if (nearest)
        return g_strdup_printf("did you mean %s?", nearest);
    g_autofree char *all = g_strjoinv(", ", (char **)list);
    return *all ? g_strconcat("use one of ", all, NULL) : g_strdup("remove it");
}

static char *check_text(json_t *schema, const char *text)
{
    g_autofree char *quoted = text_quote(text);
    json_t *choices = json_at(schema, "enum");
    if (choices && !json_array_has_text(choices, text)) {
        g_autofree const char **list = list_choices(choices);
        g_autofree char *all = g_strjoinv(", ", (char **)list);
        return g_strdup_printf("%s is not allowed; use one of %s", quoted, all);
    }

    gint64 max_length = json_integer_at(schema, "maxLength");
    if (max_length && (gint64)strlen(text) > max_length)
        return g_strdup_printf("is %zu bytes long; the limit is %" G_GINT64_FORMAT, strlen(text),
                               max_length);

    const char *pattern = json_text_at(schema, "pattern");
    if (pattern && !text_matches(text, pattern))
        return g_strdup_printf("%s is not %s", quoted, json_text_at(schema, "x-expected"));

    const char *format = json_text_at(schema, "format");
    return format ? format_check(format, text) : NULL;
}

static char *check_integer(json_t *schema, gint64 number)
{
    json_t *minimum = json_at(schema, "minimum"), *maximum = json_at(schema, "maximum");
    if (minimum && number < json_integer_value(minimum))
        return g_strdup_printf("%" G_GINT64_FORMAT " is too small; the minimum is %lld", number,
                               json_integer_value(minimum));
    if (maximum && number > json_integer_value(maximum))
        return g_strdup_printf("%" G_GINT64_FORMAT " is too large; the maximum is %lld", number,
                               json_integer_value(maximum));
    return NULL;
}

static char *check_length(json_t *schema, size_t length)
{
    size_t max = (size_t)json_integer_at(schema, "maxItems");
    size_t min = (size_t)json_integer_at(schema, "minItems");
    if (max && length > max)
        return g_strdup_printf("has %zu entries; the maximum is %zu", length, max);
    if (length < min)
        return g_strdup_printf("has %zu entries; give at least %zu", length, min);
    return NULL;
}

static char *check_type(const char *expected, json_t *value)
{
    static const struct {
        const char *name, *phrase;
    } types[] = {
        [JSON_OBJECT] = { "object", "a map" },
        [JSON_ARRAY] = { "array", "a list" },
        [JSON_STRING] = { "string", "a string" },
        [JSON_INTEGER] = { "integer", "a whole number" },
        [JSON_REAL] = { "number", "a decimal number" },
        [JSON_TRUE] = { "boolean", "true or false" },
        [JSON_FALSE] = { "boolean", "true or false" },
        [JSON_NULL] = { "null", "empty" },
    };
    if (g_str_equal(expected, types[json_typeof(value)].name))
        return NULL;
    if (g_str_equal(expected, "integer") && json_is_string(value) &&
        text_matches(json_string_value(value), "^0[0-9]+$"))
        return g_strdup("has a leading zero, which some parsers read as octal; remove the zero");
    if (g_str_equal(expected, "integer") && json_real_value(value) > (double)G_MAXINT32)
        return g_strdup("is too large");
    size_t wanted = 0;
    while (wanted < JSON_NULL && !g_str_equal(expected, types[wanted].name))
        wanted++;
    return g_strdup_printf("must be %s, not %s", types[wanted].phrase,
                           types[json_typeof(value)].phrase);
}

static char *check_value(json_t *schema, json_t *value)
{
    char *cause = check_type(json_text_at(schema, "type"), value);
    if (cause)
        return cause;
    if (json_is_string(value))
        return check_text(schema, json_string_value(value));
    if (json_is_integer(value))
        return check_integer(schema, json_integer_value(value));
    return json_is_array(value) ? check_length(schema, json_array_size(value)) : NULL;
}

/* Empty values count as unset, because Go clients send them for fields that they do not set. */
static gboolean is_set_to_non_default(json_t *schema, json_t *value)
{
    if (json_same(value, json_at(schema, "default")))
        return FALSE;
    const char *key;
    json_t *child;
    json_object_foreach (value, key, child)
        if (is_set_to_non_default(NULL, child))
            return TRUE;
    return json_array_size(value) || json_string_length(value) || json_is_number(value) ||
           json_is_boolean(value);
}

static void check_support(json_t *schema, json_t *value, const char *path, Problems *problems)
{
    const char *unavailable_feature = json_text_at(schema, "x-unavailable");
    const char *no_effect_reason = json_text_at(schema, "x-no-effect");
    if (unavailable_feature && is_set_to_non_default(schema, value))
        problems_add(problems, SEVERITY_UNSUPPORTED, path,
                     "this version of dvpnode has no %s; remove the field", unavailable_feature);
    if (no_effect_reason && is_set_to_non_default(schema, value))
        problems_add(problems, SEVERITY_WARNING, path, "has no effect: %s", no_effect_reason);

    const char *text = json_string_value(value);
    const char *alternative =
        text ? json_string_value(json_object_get(json_at(schema, "x-unavailable-values"), text))
             : NULL;
    if (alternative)
        problems_add(problems, SEVERITY_UNSUPPORTED, path,
                     "this version of dvpnode does not support %s; use %s", text, alternative);
}

static void apply(json_t *schema, json_t *value, const char *path, Problems *problems);

static void apply_to_field(json_t *schema, json_t *object, const char *key, const char *path,
                           Problems *problems)
{
    json_t *field_schema = schema_of_field(schema, key);
    if (!field_schema) {
        g_autofree char *suggestion = suggest(key, json_at(schema, "properties"));
        problems_add(problems, SEVERITY_ERROR, path, "unknown field; %s", suggestion);
        return;
    }

    const char *key_format = json_text_at(schema, "propertyNames.format");
    g_autofree char *cause = key_format ? format_check(key_format, key) : NULL;
    if (cause)
        problems_add(problems, SEVERITY_ERROR, path, "%s", cause);

    json_t *value = json_object_get(object, key);
    if (json_is_integer(value) && format_is_quantity(json_text_at(field_schema, "format")))
        json_object_set_new(object, key, json_sprintf("%lld", json_integer_value(value)));
    apply(field_schema, json_object_get(object, key), path, problems);
}

static void apply_to_fields(json_t *schema, json_t *object, const char *path, Problems *problems)
{
    json_t *properties = json_at(schema, "properties");
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (object, next, key, value) {
        if (problems->counts[SEVERITY_ERROR] >= MAX_PROBLEMS)
            return;
        g_autofree char *field = path_of_field(path, key);
        if (json_is_null(value) && json_object_get(properties, key))
            json_object_del(object, key);
        else
            apply_to_field(schema, object, key, field, problems);
    }

    json_object_foreach (properties, key, value) {
        if (json_object_get(object, key))
            continue;
        g_autofree char *field = path_of_field(path, key);
        const char *description = json_text_at(value, "description");
        if (json_at(value, "default")) {
            json_object_set_new(object, key, json_deep_copy(json_at(value, "default")));
            apply(value, json_object_get(object, key), field, problems);
        } else if (json_array_has_text(json_at(schema, "required"), key)) {
            problems_add(problems, SEVERITY_ERROR, field, "is required%s%s",
                         description ? ". " : "", description ? description : "");
        }
    }
}

static void apply(json_t *schema, json_t *value, const char *path, Problems *problems)
{
    g_autofree char *cause = check_value(schema, value);
    if (cause)
        problems_add(problems, SEVERITY_ERROR, path, "%s", cause);
    else
        check_support(schema, value, path, problems);

    if (json_is_object(value) && schema_of_field(schema, "") == json_true())
        return;
    if (json_is_object(value) && !cause)
        apply_to_fields(schema, value, path, problems);

    json_t *items = json_at(schema, "items");
    for (size_t i = 0; items && i < json_array_size(value); i++) {
        g_autofree char *item = g_strdup_printf("%s[%zu]", path, i);
        apply(items, json_array_get(value, i), item, problems);
    }
}

void schema_apply(json_t *schema, json_t *object, Problems *problems)
{
    apply(schema, object, "", problems);
}

static void check_immutable(json_t *schema, json_t *before, json_t *after, const char *path,
                            Problems *problems)
{
    if (json_same(before, after))
        return;
    if (json_is_true(json_at(schema, "x-immutable"))) {
        problems_add(problems, SEVERITY_ERROR, path,
                     "cannot be changed; create a new object instead");
        return;
    }
    const char *key;
    json_t *child;
    json_object_foreach (json_at(schema, "properties"), key, child) {
        g_autofree char *field = path_of_field(path, key);
        check_immutable(child, json_object_get(before, key), json_object_get(after, key), field,
                        problems);
    }
}

void schema_check_immutable(json_t *schema, json_t *before, json_t *after, Problems *problems)
{
    check_immutable(schema, before, after, "", problems);
}
