#include "cli/completions.h"

#include <stdio.h>

#include "api/formats.h"
#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "client/objects.h"

enum {
    /* Short, because the shell accepts no input while it waits. */
    AGENT_TIMEOUT_MS = 2000,
};

const char *completions_rest(const Completions *completions)
{
    return completions->word + completions->prefix->len;
}

gboolean completions_extend_prefix(Completions *completions, char separator)
{
    const char *rest = completions_rest(completions), *last = strrchr(rest, separator);
    if (last)
        g_string_append_len(completions->prefix, rest, last + 1 - rest);
    return last != NULL;
}

void completions_add(Completions *completions, const char *text, const char *suffix,
                     const char *description)
{
    g_autofree char *candidate = g_strconcat(completions->prefix->str, text, NULL);
    /* bash inserts a candidate without quoting it, so only safe characters are allowed. */
    if (!g_str_has_prefix(candidate, completions->word) ||
        !text_matches(candidate, "^[-\\w./=,]+$") ||
        !g_hash_table_add(completions->printed, g_strconcat(candidate, suffix, NULL)))
        return;
    g_autofree char *line = description ? g_strndup(description, strcspn(description, "\n")) : NULL;
    g_autofree char *printable = text_printable(line ? line : "", "");
    printf("%s%s\t%s\n", candidate, suffix, printable);
}

void completions_add_choices(Completions *completions, const char *choices)
{
    g_auto(GStrv) items = g_strsplit(choices, " ", -1);
    for (char **choice = items; *choice; choice++)
        completions_add(completions, *choice, g_str_has_suffix(*choice, "=") ? "" : " ", NULL);
}

void completions_add_files(Completions *completions G_GNUC_UNUSED)
{
    puts(":files");
}

/* Adds a kind once, under its shortest matching name. */
static void completions_add_kind(Completions *completions, const Kind *kind, const char *suffix)
{
    g_autofree char *singular = g_ascii_strdown(kind->name, -1);
    const char *names[] = { kind->short_name, *suffix == ' ' ? NULL : singular, kind->plural };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (names[i] && g_str_has_prefix(names[i], completions_rest(completions))) {
            completions_add(completions, names[i], suffix, kind->name);
            return;
        }
    }
}

void completions_add_kinds(Completions *completions, KindFilter filter, const char *suffix)
{
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (!filter || filter(kind->id))
            completions_add_kind(completions, kind, suffix);
}

static json_t *fields_of(const json_t *schema)
{
    return json_at(schema, json_at(schema, "items") ? "items.properties" : "properties");
}

void completions_add_fields(Completions *completions)
{
    const char *subject = completions_rest(completions);
    if (!completions_extend_prefix(completions, '.')) {
        completions_add_kinds(completions, NULL, "");
        return;
    }
    const Kind *kind = kind_by_alias(subject, NULL);
    json_t *fields = kind ? fields_of(kind_schema(kind, NULL)) : NULL, *field;
    g_auto(GStrv) path = g_strsplit(subject, ".", -1);
    for (char **step = path + 1; step[1]; step++)
        fields = fields_of(json_object_get(fields, *step));
    const char *name;
    json_object_foreach (fields, name, field)
        completions_add(completions, name, fields_of(field) ? "" : " ",
                        json_text_at(field, "description"));
}

void completions_add_kind_names(Completions *completions, KindFilter filter)
{
    g_autofree char *alias =
        g_strndup(completions_rest(completions), strcspn(completions_rest(completions), "/"));
    const Kind *kind = kind_by_alias(alias, NULL);
    if (!completions_extend_prefix(completions, '/'))
        completions_add_kinds(completions, filter, "/");
    else if (kind && (!filter || filter(kind->id)))
        completions_add_names(completions, alias);
}

static void add_objects(Completions *completions, const Kind *kind, const char *namespace,
                        GPtrArray *objects)
{
    g_autofree char *cause = namespace ? format_check("namespace", namespace) : NULL;
    if (cause || completions->agent_is_down)
        return;
    g_autoptr(Client) client = options_connect(&completions->options);
    g_autoptr(GError) error = NULL;
    client_set_timeout(client, AGENT_TIMEOUT_MS);
    GPtrArray *listed = client_list_objects(client, kind->id, namespace, &error);
    if (listed)
        g_ptr_array_extend_and_steal(objects, listed);
    completions->agent_is_down = error_is(error, ERROR_UNREACHABLE);
}

static GPtrArray *list_objects(Completions *completions, const char *aliases)
{
    const Options *options = &completions->options;
    GPtrArray *objects = object_array_new();
    g_auto(GStrv) items = g_strsplit(aliases, ",", -1);
    for (char **alias = items; *alias; alias++) {
        const Kind *kind = kind_by_alias(*alias, NULL);
        if (kind)
            add_objects(completions, kind,
                        options->all_namespaces ? NULL : options_namespace(options), objects);
    }
    return objects;
}

void completions_add_names(Completions *completions, const char *aliases)
{
    g_autoptr(GPtrArray) objects = list_objects(completions, aliases);
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        g_autofree char *candidate =
            g_strconcat(completions->prefix->str, object_name(object), NULL);
        /* Skip names that are already arguments, unless this is a flag's value. */
        if (completions->is_value ||
            !g_ptr_array_find_with_equal_func(completions->arguments, candidate, g_str_equal, NULL))
            completions_add(completions, object_name(object), " ", status_phase_name(object));
    }
}

void completions_add_selectors(Completions *completions, const char *aliases)
{
    g_autoptr(GPtrArray) objects = list_objects(completions, aliases);
    completions_extend_prefix(completions, ',');
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        list_foreach (entry, &object->metadata.labels) {
            g_autofree char *label = g_strconcat(entry->key, "=", entry->value, NULL);
            completions_add(completions, label, " ", NULL);
        }
    }
}

void completions_add_conditions(Completions *completions, const char *aliases)
{
    g_autoptr(GPtrArray) objects = list_objects(completions, aliases);
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        list_foreach (condition, &object->status.conditions)
            completions_add(completions, condition->type, " ", NULL);
    }
}

/* There are no Namespace objects: a namespace exists while it contains an object. */
void completions_add_namespaces(Completions *completions)
{
    g_autoptr(GPtrArray) objects = object_array_new();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (kind->namespaced && kind->id != KIND_EVENT)
            add_objects(completions, kind, NULL, objects);
    completions_add(completions, DEFAULT_NAMESPACE, " ", NULL);
    for (guint i = 0; i < objects->len; i++)
        completions_add(completions, object_namespace(objects->pdata[i]), " ", NULL);
}
