#include "cli/completions.h"

#include <stdio.h>

#include "api/formats.h"
#include "api/object.h"
#include "base/error.h"
#include "base/text.h"

enum {
    /* The shell takes no key meanwhile. */
    AGENT_TIMEOUT_MS = 2000,
};

const char *offers_rest(const Offers *offers)
{
    return offers->word + offers->head->len;
}

gboolean offers_settle(Offers *offers, char separator)
{
    const char *rest = offers_rest(offers), *last = strrchr(rest, separator);
    if (last)
        g_string_append_len(offers->head, rest, last + 1 - rest);
    return last != NULL;
}

void offer(Offers *offers, const char *text, const char *ending, const char *description)
{
    g_autofree char *whole = g_strconcat(offers->head->str, text, NULL);
    /* bash puts a candidate on the command line as it is. */
    if (!g_str_has_prefix(whole, offers->word) || !text_matches(whole, "^[-\\w./=,]+$") ||
        !g_hash_table_add(offers->offered, g_strconcat(whole, ending, NULL)))
        return;
    g_autofree char *line = description ? g_strndup(description, strcspn(description, "\n")) : NULL;
    g_autofree char *printable = text_printable(line ? line : "", "");
    printf("%s%s\t%s\n", whole, ending, printable);
}

void offer_choices(Offers *offers, const char *choices)
{
    g_auto(GStrv) each = g_strsplit(choices, " ", -1);
    for (char **choice = each; *choice; choice++)
        offer(offers, *choice, g_str_has_suffix(*choice, "=") ? "" : " ", NULL);
}

void offer_files(Offers *offers G_GNUC_UNUSED)
{
    puts(":files");
}

/* A kind is offered once, by the shortest name that fits. */
static void offer_kind(Offers *offers, const Kind *kind, const char *ending)
{
    g_autofree char *singular = g_ascii_strdown(kind->name, -1);
    const char *names[] = { kind->short_name, *ending == ' ' ? NULL : singular, kind->plural };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (names[i] && g_str_has_prefix(names[i], offers_rest(offers))) {
            offer(offers, names[i], ending, kind->name);
            return;
        }
    }
}

void offer_kinds(Offers *offers, KindFilter filter, const char *ending)
{
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (!filter || filter(kind->id))
            offer_kind(offers, kind, ending);
}

static json_t *fields_of(const json_t *schema)
{
    return json_at(schema, json_at(schema, "items") ? "items.properties" : "properties");
}

void offer_fields(Offers *offers)
{
    const char *subject = offers_rest(offers);
    if (!offers_settle(offers, '.')) {
        offer_kinds(offers, NULL, "");
        return;
    }
    const Kind *kind = kind_by_alias(subject, NULL);
    json_t *fields = kind ? fields_of(kind_schema(kind, NULL)) : NULL, *field;
    g_auto(GStrv) path = g_strsplit(subject, ".", -1);
    for (char **step = path + 1; step[1]; step++)
        fields = fields_of(json_object_get(fields, *step));
    const char *name;
    json_object_foreach (fields, name, field)
        offer(offers, name, fields_of(field) ? "" : " ", json_text_at(field, "description"));
}

void offer_labelled(Offers *offers, KindFilter filter)
{
    g_autofree char *alias = g_strndup(offers_rest(offers), strcspn(offers_rest(offers), "/"));
    const Kind *kind = kind_by_alias(alias, NULL);
    if (!offers_settle(offers, '/'))
        offer_kinds(offers, filter, "/");
    else if (kind && (!filter || filter(kind->id)))
        offer_names(offers, alias);
}

static void add_objects(Offers *offers, const Kind *kind, const char *namespace, json_t *objects)
{
    g_autofree char *cause = namespace ? format_check("namespace", namespace) : NULL;
    if (cause || offers->agent_is_down)
        return;
    g_autoptr(Client) client = options_connect(&offers->options);
    g_autoptr(GError) error = NULL;
    g_autofree char *path = kind_path(kind, NULL, namespace, NULL);
    client_set_timeout(client, AGENT_TIMEOUT_MS);
    g_autoptr(json_t) answer = client_get(client, path, &error);
    json_array_extend(objects, json_at(answer, "items"));
    offers->agent_is_down = error_is(error, ERROR_UNREACHABLE);
}

static json_t *list_objects(Offers *offers, const char *aliases)
{
    const Options *options = &offers->options;
    json_t *objects = json_array();
    g_auto(GStrv) each = g_strsplit(aliases, ",", -1);
    for (char **alias = each; *alias; alias++) {
        const Kind *kind = kind_by_alias(*alias, NULL);
        if (kind)
            add_objects(offers, kind, options->all_namespaces ? NULL : options_namespace(options),
                        objects);
    }
    return objects;
}

void offer_names(Offers *offers, const char *aliases)
{
    g_autoptr(json_t) objects = list_objects(offers, aliases);
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        g_autofree char *whole = g_strconcat(offers->head->str, object_name(object), NULL);
        /* A flag's value may well be an argument too. */
        if (offers->is_value ||
            !g_ptr_array_find_with_equal_func(offers->arguments, whole, g_str_equal, NULL))
            offer(offers, object_name(object), " ", json_text_at(object, "status.phase"));
    }
}

void offer_selectors(Offers *offers, const char *aliases)
{
    g_autoptr(json_t) objects = list_objects(offers, aliases);
    offers_settle(offers, ',');
    size_t i;
    json_t *object, *value;
    const char *key;
    json_array_foreach (objects, i, object) {
        json_object_foreach (json_at(object, "metadata.labels"), key, value) {
            g_autofree char *label = g_strconcat(key, "=", json_string_value(value), NULL);
            offer(offers, label, " ", NULL);
        }
    }
}

void offer_conditions(Offers *offers, const char *aliases)
{
    g_autoptr(json_t) objects = list_objects(offers, aliases);
    size_t i, j;
    json_t *object, *condition;
    json_array_foreach (objects, i, object)
        json_array_foreach (json_at(object, "status.conditions"), j, condition)
            offer(offers, json_text_at(condition, "type"), " ", NULL);
}

/* A namespace is no object. It exists while something is in it. */
void offer_namespaces(Offers *offers)
{
    g_autoptr(json_t) objects = json_array();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (kind->namespaced && kind->id != KIND_EVENT)
            add_objects(offers, kind, NULL, objects);
    offer(offers, DEFAULT_NAMESPACE, " ", NULL);
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object)
        offer(offers, object_namespace(object), " ", NULL);
}
