#include "api/selector.h"

#include "api/formats.h"
#include "base/error.h"
#include "base/text.h"

enum {
    MAX_SELECTOR_BYTES = 8192,
};

typedef struct {
    gboolean is_label;
    gboolean negated;
    char *key;
    const TypeInfo *type; /* With `offset`, the field that `key` names, unless it is a label. */
    gsize offset;
    GStrv values; /* NULL tests only whether the key exists. */
} Requirement;

static const char *const common_fields[] = { "metadata.name", "metadata.namespace", "status.phase",
                                             NULL };
static const char *const event_fields[] = {
    "involvedObject.apiVersion",
    "involvedObject.kind",
    "involvedObject.name",
    "involvedObject.namespace",
    "involvedObject.uid",
    "reason",
    "type",
    NULL,
};

static gboolean can_select_by(const Kind *kind, const char *field)
{
    return text_index(common_fields, field) >= 0 ||
           (kind->id == KIND_EVENT && text_index(event_fields, field) >= 0) ||
           (kind->id == KIND_SECRET && g_str_equal(field, "type"));
}

static void requirement_free(gpointer data)
{
    Requirement *requirement = data;
    g_free(requirement->key);
    g_strfreev(requirement->values);
    g_free(requirement);
}

static gboolean read_values(Requirement *requirement, const char *text)
{
    /* The empty string is a valid value, but g_strsplit would return no element for it. */
    requirement->values = g_strsplit(*text ? text : " ", ",", -1);
    for (char **value = requirement->values; *value; value++) {
        g_strstrip(*value);
        g_autofree char *cause = requirement->is_label ? format_check("label-value", *value) : NULL;
        if (cause)
            return FALSE;
    }
    return TRUE;
}

static gboolean read_requirement(Requirement *requirement, char *term)
{
    gboolean absent = *term == '!';
    term = g_strchug(term + absent);
    size_t key_length = strcspn(term, " !=(");
    requirement->key = g_strndup(term, key_length);
    char *rest = g_strchug(term + key_length);
    requirement->negated = absent || *rest == '!' || g_str_has_prefix(rest, "notin");

    g_autofree char *cause = format_check("label-key", requirement->key);
    if (cause || absent || !*rest)
        return !cause && !*rest && requirement->is_label;
    if (text_matches(rest, "^(!=|==?)[^=]*$"))
        return read_values(requirement, strrchr(rest, '=') + 1);
    if (!requirement->is_label || !text_matches(rest, "^(not)?in *\\([^()]*\\)$"))
        return FALSE;
    rest[strlen(rest) - 1] = '\0';
    return read_values(requirement, strchr(rest, '(') + 1);
}

/* Returns the length of the first term. Commas inside parentheses do not end it. */
static size_t term_length(const char *text)
{
    size_t length = strcspn(text, ",(");
    if (text[length] == '(')
        length += strcspn(text + length, ")");
    return length + strcspn(text + length, ",");
}

static void resolve_field(Requirement *requirement, const Kind *kind)
{
    g_auto(GStrv) keys = g_strsplit(requirement->key, ".", -1);
    requirement->type = kind->type;
    for (char **key = keys; *key; key++) {
        const FieldInfo *field = type_find_field(requirement->type, *key);
        requirement->type = field->type;
        requirement->offset += field->offset;
    }
}

static gboolean read_selector(Selector *selector, const Kind *kind, const char *text,
                              gboolean is_label, GError **error)
{
    if (text && (strlen(text) > MAX_SELECTOR_BYTES || !g_utf8_validate(text, -1, NULL)))
        return fail(error, ERROR_BAD_REQUEST, "a selector must be UTF-8 of at most %d bytes",
                    MAX_SELECTOR_BYTES);

    while (text && *text) {
        size_t length = term_length(text);
        g_autofree char *term = g_strstrip(g_strndup(text, length));
        g_autofree char *quoted = text_quote(term);
        text += length + (text[length] == ',');

        Requirement *requirement = g_new0(Requirement, 1);
        g_ptr_array_add(selector, requirement);
        requirement->is_label = is_label;
        if (!read_requirement(requirement, term))
            return fail(error, ERROR_BAD_REQUEST, "%s is not a %s", quoted,
                        is_label ? "label selector; write key=value, key!=value, key, !key, "
                                   "key in (a,b) or key notin (a,b)"
                                 : "field selector; write field=value or field!=value");
        if (!is_label && !can_select_by(kind, requirement->key))
            return fail(error, ERROR_BAD_REQUEST,
                        "cannot select by %s; use metadata.name, metadata.namespace or "
                        "status.phase",
                        requirement->key);
        if (!is_label)
            resolve_field(requirement, kind);
    }
    return TRUE;
}

Selector *selector_parse(const Kind *kind, const char *labels, const char *fields, GError **error)
{
    g_autoptr(Selector) selector = g_ptr_array_new_with_free_func(requirement_free);
    if (!read_selector(selector, kind, labels, TRUE, error) ||
        !read_selector(selector, kind, fields, FALSE, error))
        return NULL;
    return g_steal_pointer(&selector);
}

/* The fields that can be selected are strings or enums. */
static const char *field_value(const Requirement *requirement, const Object *object)
{
    gconstpointer value = (const char *)object + requirement->offset;
    return requirement->type->class == TYPE_ENUM
               ? type_enum_name(requirement->type, *(const int *)value)
               : *(const char *const *)value;
}

static gboolean is_met(const Requirement *requirement, const Object *object)
{
    const char *value = requirement->is_label ? object_label_value(object, requirement->key)
                                              : field_value(requirement, object);
    if (!value && !requirement->is_label)
        value = "";
    gboolean found = value && (!requirement->values ||
                               g_strv_contains((const char *const *)requirement->values, value));
    return found != requirement->negated;
}

gboolean selector_matches(const Selector *selector, AnyObject any)
{
    for (guint i = 0; i < selector->len; i++)
        if (!is_met(selector->pdata[i], any.object))
            return FALSE;
    return TRUE;
}
