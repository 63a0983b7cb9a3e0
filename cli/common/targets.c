#include "cli/common/targets.h"

#include "api/formats.h"
#include "api/selector.h"
#include "base/error.h"
#include "cli/manifest/manifest.h"
#include "cli/output/terminal.h"

static int add_target(const Options *options, json_t *targets, const char *alias, const char *name)
{
    g_autoptr(GError) error = NULL;
    const Kind *kind = kind_by_alias(alias, &error);
    g_autoptr(Selector) selector =
        kind ? selector_parse(kind, options->selector, NULL, &error) : NULL;
    if (!selector)
        return say_usage("%s", error->message);
    if (name && (options->selector || options->all || options->all_namespaces))
        return say_usage("a name cannot be combined with -l, -A or --all");
    g_autofree char *cause = name ? format_check("name", name) : NULL;
    if (cause) {
        say("error: no %s can have that name: %s", kind->name, cause);
        return EXIT_FAILURE;
    }

    const char *namespace = options->all_namespaces ? NULL : options_namespace(options);
    g_autoptr(Object) target = object_new(kind->id, namespace, name);
    json_array_append_new(targets, object_to_json(target));
    return EXIT_SUCCESS;
}

static int parse_files(const Options *options, json_t *targets)
{
    if (options->arguments || options->selector || options->all || options->all_namespaces)
        return say_usage("-f cannot be combined with names, -l, -A or --all");
    g_autoptr(Manifests) manifests = manifests_read(options->files, options->namespace);
    if (!manifests_check(manifests))
        return EXIT_FAILURE;
    for (guint i = 0; i < manifests->documents->len; i++) {
        const Document *document = manifests->documents->pdata[i];
        if (!object_name(document->object)) {
            say("%s:%u: metadata.name: is required", document->file, document->node->line);
            return EXIT_FAILURE;
        }
        json_array_append(targets, document->json);
    }
    return EXIT_SUCCESS;
}

static int parse_kind_name_pairs(const Options *options, json_t *targets)
{
    int status = EXIT_SUCCESS;
    for (char **word = options->arguments; *word && status == EXIT_SUCCESS; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "/", 2);
        status = strchr(*word, '/') && *parts[1] ? add_target(options, targets, parts[0], parts[1])
                                                 : say_usage("write \"%s\" as KIND/NAME", *word);
    }
    return status;
}

int targets_parse(const Options *options, json_t *targets)
{
    if (options->files)
        return parse_files(options, targets);
    if (!options->arguments || !*options->arguments[0])
        return say_usage("name a kind, such as instances, vm, vd, cvi or classes");
    if (strchr(options->arguments[0], '/'))
        return parse_kind_name_pairs(options, targets);

    const char *list = options->arguments[0];
    g_autoptr(GRegex) all = g_regex_new("(?<![^,])all(?![^,])", G_REGEX_RAW, 0, NULL);
    g_autofree char *expanded =
        g_regex_replace_literal(all, list, -1, 0, "group,instance,vm,vd,vi", 0, NULL);
    g_auto(GStrv) aliases = g_strsplit(expanded, ",", -1);
    int status = EXIT_SUCCESS;
    for (char **alias = aliases; *alias && status == EXIT_SUCCESS; alias++) {
        char **name = options->arguments + 1;
        do
            status = add_target(options, targets, *alias, *name);
        while (*name && *++name && status == EXIT_SUCCESS);
    }
    return status;
}

int targets_parse_explicit(const Options *options, json_t *targets)
{
    int status = targets_parse(options, targets);
    /* An empty selector usually comes from an unset shell variable. */
    gboolean selects = options->all || (options->selector && *options->selector);
    if (status == EXIT_SUCCESS && !options->files &&
        !unstructured_name(json_array_get(targets, 0)) && !selects)
        return say_usage("give a name, a selector with -l, or --all");
    return status;
}

/* A single word is a group's name, even one such as "peers". It is a kind only if it is an alias of
 * DVPInstanceGroup, or an alias of any kind that comes with -l or --all. */
static gboolean lacks_kind(const Options *options)
{
    char **words = options->arguments;
    if (!words || options->files)
        return !options->files;
    const Kind *kind = kind_by_alias(words[0], NULL);
    gboolean selects = options->selector || options->all;
    return !words[1] && !strchr(words[0], '/') &&
           (!kind || (kind->id != KIND_INSTANCE_GROUP && !selects));
}

int targets_parse_groups(const Options *options, const char *complaint, json_t *targets)
{
    char *words[] = { "group", options->arguments ? options->arguments[0] : NULL, NULL };
    Options expanded = *options;
    if (lacks_kind(options))
        expanded.arguments = words;
    g_autoptr(json_t) named = json_array();
    int status = targets_parse_explicit(&expanded, named);
    if (status != EXIT_SUCCESS)
        return status;

    size_t i;
    json_t *target;
    json_array_foreach (named, i, target) {
        if (unstructured_kind(target)->id == KIND_INSTANCE_GROUP)
            json_array_append(targets, target);
        else if (!options->files)
            return say_usage("a %s %s; name a DVPInstanceGroup, as in group/workers",
                             unstructured_kind(target)->name, complaint);
    }
    if (json_array_size(targets))
        return EXIT_SUCCESS;
    say("error: the files hold no DVPInstanceGroup, and any other kind %s", complaint);
    return EXIT_FAILURE;
}

char *target_query(const Options *options, const json_t *target)
{
    const char *fields = json_text_at(target, "fieldSelector");
    GString *query = g_string_new("?labelSelector=");
    g_string_append_uri_escaped(query, options->selector ? options->selector : "", NULL, FALSE);
    g_string_append(query, "&fieldSelector=");
    g_string_append_uri_escaped(query, fields ? fields : "", NULL, FALSE);
    return g_string_free(query, FALSE);
}

static gboolean target_fetch(Client *client, const Options *options, const json_t *target,
                             json_t *objects, GError **error)
{
    g_autofree char *path = unstructured_path(target);
    g_autofree char *query = unstructured_name(target) ? NULL : target_query(options, target);
    g_autofree char *url = g_strconcat(path, query, NULL);
    g_autoptr(json_t) response = client_get(client, url, error);
    if (unstructured_name(target))
        json_array_append(objects, response);
    else
        json_array_extend(objects, json_at(response, "items"));
    return response != NULL;
}

gboolean targets_fetch(Client *client, const Options *options, const json_t *targets,
                       json_t *objects)
{
    gboolean fetched = TRUE;
    size_t i;
    json_t *target;
    json_array_foreach (targets, i, target) {
        g_autoptr(GError) error = NULL;
        if (target_fetch(client, options, target, objects, &error) ||
            (options->ignore_not_found && error_is(error, ERROR_NOT_FOUND)))
            continue;
        say_failure(error);
        fetched = FALSE;
        if (error_is(error, ERROR_UNREACHABLE))
            break;
    }
    return fetched;
}

gboolean targets_fetch_objects(Client *client, const Options *options, const json_t *targets,
                               GPtrArray **objects)
{
    g_autoptr(json_t) items = json_array();
    gboolean fetched = targets_fetch(client, options, targets, items);
    *objects = object_array_from_json(items);
    return fetched;
}

GStrv targets_machine_names(const Options *options)
{
    if (!options->arguments) {
        say_usage("give the name of a virtual machine");
        return NULL;
    }
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **word = options->arguments; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "/", 2);
        const char *name = **word ? parts[parts[1] != NULL] : "";
        const Kind *kind = *name && parts[1] ? kind_by_alias(parts[0], NULL) : &kinds[KIND_VM];
        if (!*name || (kind != &kinds[KIND_VM] && kind != &kinds[KIND_INSTANCE])) {
            say_usage("\"%s\" does not name a virtual machine or an instance", *word);
            return NULL;
        }
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

char *targets_machine_name(const Options *options)
{
    g_auto(GStrv) names = targets_machine_names(options);
    if (names && names[1])
        say_usage("give the name of one virtual machine");
    return names && !names[1] ? g_strdup(names[0]) : NULL;
}
