#include "model/node_match.h"

#include "api/object.h"
#include "base/text.h"

#define NAME_FIELD "metadata.name"

static const char *label_of(const json_t *host, const char *key)
{
    return json_string_value(json_object_get(json_at(host, "metadata.labels"), key));
}

static gboolean read_number(const char *text, gint64 *number)
{
    return text && g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, number, NULL);
}

static gboolean requirement_is_met(const json_t *requirement, const char *value)
{
    json_t *values = json_at(requirement, "values");
    gboolean listed = value && json_array_has_text(values, value);
    if (json_text_is(requirement, "operator", "In"))
        return listed;
    if (json_text_is(requirement, "operator", "NotIn"))
        return !listed;
    if (json_text_is(requirement, "operator", "Exists"))
        return value != NULL;
    if (json_text_is(requirement, "operator", "DoesNotExist"))
        return value == NULL;

    gint64 number, limit;
    return read_number(value, &number) &&
           read_number(json_string_value(json_array_get(values, 0)), &limit) &&
           (json_text_is(requirement, "operator", "Gt") ? number > limit : number < limit);
}

static char *format_mismatch(const char *wanted, const char *key, const char *value)
{
    return value ? g_strdup_printf("%s, and the host has %s=%s", wanted, key, value)
                 : g_strdup_printf("%s, and the host has no such label", wanted);
}

static char *requirements_mismatch(const json_t *host, const json_t *requirements,
                                   gboolean match_fields)
{
    size_t i;
    json_t *requirement;
    json_array_foreach (requirements, i, requirement) {
        const char *key = json_text_at(requirement, "key");
        const char *value = match_fields ? object_name(host) : label_of(host, key);
        if (requirement_is_met(requirement, value))
            continue;
        g_autofree char *values = json_join_texts(json_at(requirement, "values"), ", ");
        g_autofree char *wanted = g_strdup_printf(
            "%s %s%s%s", key, json_text_at(requirement, "operator"), *values ? " " : "", values);
        return format_mismatch(wanted, key, value);
    }
    return NULL;
}

char *node_labels_mismatch(const json_t *host, const json_t *labels)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)labels, key, value) {
        g_autofree char *wanted = g_strconcat(key, "=", json_string_value(value), NULL);
        if (g_strcmp0(label_of(host, key), json_string_value(value)) != 0)
            return format_mismatch(wanted, key, label_of(host, key));
    }
    return NULL;
}

char *node_selector_mismatch(const json_t *host, const json_t *selector)
{
    char *mismatch = node_labels_mismatch(host, json_at(selector, "matchLabels"));
    return mismatch ? mismatch
                    : requirements_mismatch(host, json_at(selector, "matchExpressions"), FALSE);
}

static char *term_mismatch(const json_t *host, const json_t *term)
{
    json_t *labels = json_at(term, "matchExpressions"), *fields = json_at(term, "matchFields");
    if (!json_array_size(labels) && !json_array_size(fields))
        return g_strdup("an empty term, which matches no host");
    char *mismatch = requirements_mismatch(host, labels, FALSE);
    return mismatch ? mismatch : requirements_mismatch(host, fields, TRUE);
}

char *node_terms_mismatch(const json_t *host, const json_t *terms)
{
    size_t i;
    json_t *term;
    json_array_foreach (terms, i, term) {
        g_autofree char *mismatch = term_mismatch(host, term);
        if (!mismatch)
            return NULL;
    }
    return json_array_size(terms) ? term_mismatch(host, json_array_get(terms, 0)) : NULL;
}

static const char *text_or_empty(const json_t *object, const char *key)
{
    return json_text_at(object, key) ? json_text_at(object, key) : "";
}

static gboolean is_empty_or_same(const json_t *toleration, const json_t *taint, const char *key)
{
    return !*text_or_empty(toleration, key) || json_same_at(toleration, taint, key);
}

gint64 node_toleration_s(const json_t *taint, const json_t *tolerations)
{
    gint64 shortest = -1;
    size_t i;
    json_t *toleration;
    json_array_foreach (tolerations, i, toleration) {
        if (!is_empty_or_same(toleration, taint, "key") ||
            !is_empty_or_same(toleration, taint, "effect") ||
            (!json_text_is(toleration, "operator", "Exists") &&
             !g_str_equal(text_or_empty(toleration, "value"), text_or_empty(taint, "value"))))
            continue;
        json_t *limit = json_at(toleration, "tolerationSeconds");
        gint64 seconds = limit && json_text_is(taint, "effect", "NoExecute")
                             ? CLAMP(json_integer_value(limit), 0, G_MAXINT32)
                             : TOLERATED_FOREVER;
        shortest = shortest < 0 ? seconds : MIN(shortest, seconds);
    }
    return shortest;
}

char *node_taint_format(const json_t *taint)
{
    const char *value = text_or_empty(taint, "value");
    return g_strdup_printf("%s%s%s:%s", json_text_at(taint, "key"), *value ? "=" : "", value,
                           json_text_at(taint, "effect"));
}

static const char *check_values(const json_t *requirement)
{
    static const char *const operators[] = { "In", "NotIn", "Exists", "DoesNotExist",
                                             "Gt", "Lt",    NULL };
    json_t *values = json_at(requirement, "values");
    size_t count = json_array_size(values);
    gint64 number;
    switch (text_index(operators, json_text_at(requirement, "operator"))) {
    case 0:
    case 1:
        return count ? NULL : "In and NotIn need values; give one or more";
    case 2:
    case 3:
        return count ? "Exists and DoesNotExist take no values; remove them" : NULL;
    case 4:
    case 5:
        return count == 1 && read_number(json_string_value(json_array_get(values, 0)), &number)
                   ? NULL
                   : "Gt and Lt compare with a whole number; give exactly one";
    default:
        return NULL;
    }
}

static void check_requirements(const json_t *requirements, const char *path, Problems *problems)
{
    size_t i;
    json_t *requirement;
    json_array_foreach (requirements, i, requirement) {
        g_autofree char *field = g_strdup_printf("%s[%zu]", path, i);
        const char *cause = check_values(requirement);
        if (g_str_has_suffix(path, "matchFields") && !json_text_is(requirement, "key", NAME_FIELD))
            cause = "the only field that can be matched is " NAME_FIELD;
        if (cause)
            problems_add(problems, SEVERITY_ERROR, field, "%s", cause);
    }
}

void node_check_requirements(const json_t *object, const char *path, Problems *problems)
{
    check_requirements(json_at(object, path), path, problems);
}

void node_check_terms(const json_t *object, const char *path, Problems *problems)
{
    size_t i;
    json_t *term;
    json_array_foreach (json_at(object, path), i, term) {
        g_autofree char *labels = g_strdup_printf("%s[%zu].matchExpressions", path, i);
        g_autofree char *fields = g_strdup_printf("%s[%zu].matchFields", path, i);
        check_requirements(json_at(term, "matchExpressions"), labels, problems);
        check_requirements(json_at(term, "matchFields"), fields, problems);
    }
}

void node_check_tolerations(const json_t *object, const char *path, Problems *problems)
{
    size_t i;
    json_t *toleration;
    json_array_foreach (json_at(object, path), i, toleration) {
        g_autofree char *field = g_strdup_printf("%s[%zu]", path, i);
        gboolean exists = json_text_is(toleration, "operator", "Exists");
        if (exists && *text_or_empty(toleration, "value"))
            problems_add(problems, SEVERITY_ERROR, field, "Exists takes no value; remove it");
        if (!exists && json_is_object(toleration) && !*text_or_empty(toleration, "key"))
            problems_add(problems, SEVERITY_ERROR, field,
                         "has no key; give one, or the operator Exists to tolerate any taint");
    }
}
