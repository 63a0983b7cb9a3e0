#include "model/node_match.h"

#include "base/text.h"

#define NAME_FIELD "metadata.name"

const NodeSelectorTermList *vm_node_terms(const Vm *vm)
{
    return &vm->spec.affinity.node_affinity.required_during_scheduling_ignored_during_execution
                .node_selector_terms;
}

static gboolean read_number(const char *text, gint64 *number)
{
    return text && g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, number, NULL);
}

static gboolean read_limit(const LabelRequirement *requirement, gint64 *limit)
{
    return requirement->values.len == 1 && read_number(requirement->values.items[0], limit);
}

static gboolean requirement_is_met(const LabelRequirement *requirement, const char *value)
{
    gint64 number, limit;
    switch (requirement->operator) {
    case LABEL_OPERATOR_IN:
        return texts_contain(&requirement->values, value);
    case LABEL_OPERATOR_NOT_IN:
        return !texts_contain(&requirement->values, value);
    case LABEL_OPERATOR_EXISTS:
        return value != NULL;
    case LABEL_OPERATOR_DOES_NOT_EXIST:
        return value == NULL;
    default:
        return read_number(value, &number) && read_limit(requirement, &limit) &&
               (requirement->operator== LABEL_OPERATOR_GT ? number > limit : number<limit);
    }
}

static char *format_mismatch(const char *wanted, const char *key, const char *value)
{
    return value ? g_strdup_printf("%s, and the host has %s=%s", wanted, key, value)
                 : g_strdup_printf("%s, and the host has no such label", wanted);
}

static char *requirements_mismatch(const Host *host, const LabelRequirementList *requirements,
                                   gboolean match_fields)
{
    list_foreach (requirement, requirements) {
        const char *key = requirement->key;
        const char *value = match_fields ? object_name(host) : object_label_value(host, key);
        if (requirement_is_met(requirement, value))
            continue;
        g_autofree char *values = texts_join(&requirement->values, ", ");
        g_autofree char *wanted =
            g_strdup_printf("%s %s%s%s", key, label_operator_name(requirement->operator),
                            *values ? " " : "", values);
        return format_mismatch(wanted, key, value);
    }
    return NULL;
}

char *node_labels_mismatch(const Host *host, const TextMap *labels)
{
    list_foreach (label, OR_EMPTY(labels)) {
        g_autofree char *wanted = g_strconcat(label->key, "=", label->value, NULL);
        const char *value = object_label_value(host, label->key);
        if (!text_equal(value, label->value))
            return format_mismatch(wanted, label->key, value);
    }
    return NULL;
}

char *node_selector_mismatch(const Host *host, const LabelSelector *selector)
{
    selector = OR_EMPTY(selector);
    char *mismatch = node_labels_mismatch(host, &selector->match_labels);
    return mismatch ? mismatch : requirements_mismatch(host, &selector->match_expressions, FALSE);
}

static char *term_mismatch(const Host *host, const NodeSelectorTerm *term)
{
    if (!term->match_expressions.len && !term->match_fields.len)
        return g_strdup("an empty term, which matches no host");
    char *mismatch = requirements_mismatch(host, &term->match_expressions, FALSE);
    return mismatch ? mismatch : requirements_mismatch(host, &term->match_fields, TRUE);
}

char *node_terms_mismatch(const Host *host, const NodeSelectorTermList *terms)
{
    terms = OR_EMPTY(terms);
    list_foreach (term, terms) {
        g_autofree char *mismatch = term_mismatch(host, term);
        if (!mismatch)
            return NULL;
    }
    return terms->len ? term_mismatch(host, terms->items) : NULL;
}

static gboolean tolerates(const Toleration *toleration, const Taint *taint)
{
    return (text_is_empty(toleration->key) || text_equal(toleration->key, taint->key)) &&
           (!toleration->effect || toleration->effect == taint->effect) &&
           (toleration->operator== TOLERATION_OPERATOR_EXISTS ||
            text_equal(text_or_null(toleration->value), text_or_null(taint->value)));
}

gint64 node_toleration_s(const Taint *taint, const TolerationList *tolerations)
{
    gint64 shortest = -1;
    list_foreach (toleration, OR_EMPTY(tolerations)) {
        if (!tolerates(toleration, taint))
            continue;
        gint64 seconds =
            toleration->has_toleration_seconds && taint->effect == TAINT_EFFECT_NO_EXECUTE
                ? CLAMP(toleration->toleration_seconds, 0, G_MAXINT32)
                : TOLERATED_FOREVER;
        shortest = shortest < 0 ? seconds : MIN(shortest, seconds);
    }
    return shortest;
}

char *node_taint_format(const Taint *taint)
{
    const char *value = taint->value ? taint->value : "";
    return g_strdup_printf("%s%s%s:%s", taint->key, *value ? "=" : "", value,
                           taint_effect_name(taint->effect));
}

static const char *check_values(const LabelRequirement *requirement)
{
    gint64 limit;
    switch (requirement->operator) {
    case LABEL_OPERATOR_IN:
    case LABEL_OPERATOR_NOT_IN:
        return requirement->values.len ? NULL : "In and NotIn need values; give one or more";
    case LABEL_OPERATOR_EXISTS:
    case LABEL_OPERATOR_DOES_NOT_EXIST:
        return requirement->values.len ? "Exists and DoesNotExist take no values; remove them"
                                       : NULL;
    case LABEL_OPERATOR_GT:
    case LABEL_OPERATOR_LT:
        return read_limit(requirement, &limit)
                   ? NULL
                   : "Gt and Lt compare with a whole number; give exactly one";
    default:
        return NULL;
    }
}

void node_check_requirements(const LabelRequirementList *list, const char *path, Problems *problems)
{
    list_foreach (requirement, list) {
        g_autofree char *field = g_strdup_printf("%s[%td]", path, requirement - list->items);
        /* The schema has reported values of the wrong type. */
        const char *cause = extra_fields(&requirement->extra) ? NULL : check_values(requirement);
        if (g_str_has_suffix(path, "matchFields") && !text_equal(requirement->key, NAME_FIELD))
            cause = "the only field that can be matched is " NAME_FIELD;
        if (cause)
            problems_add(problems, SEVERITY_ERROR, field, "%s", cause);
    }
}

void node_check_terms(const NodeSelectorTermList *list, const char *path, Problems *problems)
{
    for (guint i = 0; i < list->len; i++) {
        g_autofree char *labels = g_strdup_printf("%s[%u].matchExpressions", path, i);
        g_autofree char *fields = g_strdup_printf("%s[%u].matchFields", path, i);
        node_check_requirements(&list->items[i].match_expressions, labels, problems);
        node_check_requirements(&list->items[i].match_fields, fields, problems);
    }
}

void node_check_tolerations(const TolerationList *list, const char *path, Problems *problems)
{
    list_foreach (toleration, list) {
        g_autofree char *field = g_strdup_printf("%s[%td]", path, toleration - list->items);
        gboolean exists = toleration->operator== TOLERATION_OPERATOR_EXISTS;
        if (exists && !text_is_empty(toleration->value))
            problems_add(problems, SEVERITY_ERROR, field, "Exists takes no value; remove it");
        if (!exists && text_is_empty(toleration->key))
            problems_add(problems, SEVERITY_ERROR, field,
                         "has no key; give one, or the operator Exists to tolerate any taint");
    }
}
