/* dvpnode explain: documents kinds and their fields from the schemas. */
#include "api/openapi.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

enum {
    MAX_LINE_WIDTH = 100,
    DEFAULT_LINE_WIDTH = 80,
};

static gboolean recursive;
static char *api_version_flag;

static const GOptionEntry own_flags[] = {
    { "recursive", 0, 0, G_OPTION_ARG_NONE, &recursive,
      "List the fields at every depth, without descriptions", NULL },
    { "api-version", 0, 0, G_OPTION_ARG_FILENAME, &api_version_flag,
      "The API version of the kind to describe (default: the stored version)", "GROUP/VERSION" },
    { 0 },
};

/* Returns the schema of an array's items, or `schema` itself if it is not an array. */
static json_t *item_schema(json_t *schema)
{
    return json_at(schema, "items") ? json_at(schema, "items") : schema;
}

static json_t *fields_of(json_t *schema)
{
    return json_at(item_schema(schema), "properties");
}

static char *type_of(const json_t *schema)
{
    json_t *items = json_at(schema, "items"), *values = json_at(schema, "additionalProperties");
    if (!items && (!values || json_at(schema, "properties")))
        return g_strdup(json_text_at(schema, "type"));
    g_autofree char *inner = type_of(items ? items : values);
    return g_strconcat(items ? "[]" : "map[string]", inner, NULL);
}

static void print_paragraph(int indent, const char *text)
{
    int width = terminal_columns() ? MIN(terminal_columns(), MAX_LINE_WIDTH) : DEFAULT_LINE_WIDTH;
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
        if (word[1] && indent + (int)(line->len + 1 + strlen(word[1])) <= width)
            continue;
        print_line("%*s%s", indent, "", line->str);
        g_string_truncate(line, 0);
    }
}

static void print_description(int indent, json_t *schema)
{
    print_paragraph(indent, json_text_at(schema, "description"));
    g_autofree char *choices = json_join_texts(json_at(item_schema(schema), "enum"), ", ");
    /* Omit the empty string, which is allowed only for the sake of Go clients. */
    g_autofree char *sentence = g_strconcat("One of: ", choices + strspn(choices, ", "), NULL);
    if (*choices)
        print_paragraph(indent, sentence);
}

static void print_fields(int indent, json_t *schema)
{
    const char *name;
    json_t *field;
    json_object_foreach (fields_of(schema), name, field) {
        g_autofree char *type = type_of(field);
        gboolean required = json_array_has_text(json_at(item_schema(schema), "required"), name);
        print_coloured_line(recursive ? COLOUR_NONE : COLOUR_BOLD, "%*s%s <%s>%s", indent, "", name,
                            type, required ? " required" : "");
        if (recursive)
            print_fields(indent + 2, field);
        else
            print_description(indent + 4, field);
    }
}

static void print_explanation(const Kind *kind, const char *version, const char *path,
                              json_t *schema)
{
    g_autofree char *api_version = kind_api_version(kind, version);
    g_autofree char *type = type_of(schema);
    print_line("KIND:     %s", kind->name);
    print_line("VERSION:  %s", api_version);
    if (*path)
        print_line("FIELD:    %s <%s>", path, type);
    print_line("%s", "");
    print_line("DESCRIPTION:");
    print_description(2, schema);
    if (!fields_of(schema))
        return;
    print_line("%s", "");
    print_line("FIELDS:");
    print_fields(2, schema);
}

static json_t *fail_no_field(const char *parent, json_t *schema, const char *name, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *known;
    json_t *field;
    json_object_foreach (fields_of(schema), known, field)
        g_strv_builder_add(builder, known);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const char *nearest = text_nearest(name, (const char *const *)names);
    g_autofree char *all = g_strjoinv(", ", names);
    g_autofree char *advice = nearest ? g_strdup_printf("did you mean %s?", nearest)
                                      : g_strconcat("it has ", *all ? all : "none", NULL);
    g_autofree char *quoted = text_quote(name);
    fail(error, ERROR_NOT_FOUND, "%s has no field %s; %s", parent, quoted, advice);
    return NULL;
}

static json_t *find_field(const Kind *kind, json_t *schema, const char *path, GError **error)
{
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    g_autoptr(GString) parent = g_string_new(kind->name);
    for (char **name = names; *name; name++) {
        /* Accept an index, because error messages name fields as in disks[0].size. */
        (*name)[strcspn(*name, "[")] = '\0';
        json_t *field = json_object_get(fields_of(schema), *name);
        if (!field)
            return fail_no_field(parent->str, schema, *name, error);
        g_string_append_printf(parent, ".%s", *name);
        schema = field;
    }
    return schema;
}

/* Returns the FIELD... part of KIND[.GROUP][.FIELD...]. */
static const char *field_path(const char *subject, const Kind *kind)
{
    const char *rest = subject + strcspn(subject, ".");
    if (*rest && *kind->group && g_str_has_prefix(rest + 1, kind->group))
        rest += 1 + strlen(kind->group);
    return rest + (*rest == '.');
}

static json_t *summarize(const Kind *kind)
{
    json_t *versions = json_array();
    for (const char *const *version = kind->versions; *version; version++) {
        g_autofree char *api_version = kind_api_version(kind, *version);
        json_array_append_new(versions, json_string(api_version));
    }
    return json_pack("{s:s, s:o, s:s, s:s*, s:b, s:O}", "kind", kind->name, "apiVersions", versions,
                     "plural", kind->plural, "shortName", kind->short_name, "namespaced",
                     kind->namespaced, "description",
                     json_at(kind_schema(kind, NULL), "description"));
}

static void list_kinds(Output output)
{
    static const char *const fields[] = { "kind", "shortName", "description" };
    static const char *const titles[] = { "KIND", "SHORT", "DESCRIPTION" };
    g_autoptr(json_t) list = json_object();
    g_autoptr(Table) table = table_new();
    table_add_row(table);
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_add_cell(table, titles[i]);
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        json_t *summary = summarize(kind);
        json_array_append_new(json_ensure_array(list, "items"), summary);
        table_add_row(table);
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            table_add_cell(table, json_text_at(summary, fields[i]));
    }
    if (output == OUTPUT_TABLE)
        table_print(table, "");
    else
        output_print_value(output, list);
}

static int explain_subject(const char *subject, Output output)
{
    g_autoptr(GError) error = NULL;
    const Kind *kind = kind_by_alias(subject, &error);
    if (!kind)
        return say_usage("%s", error->message);
    const char *version = kind_find_version(kind, api_version_flag);
    if (api_version_flag && !version) {
        g_autoptr(json_t) summary = summarize(kind);
        g_autofree char *all = json_join_texts(json_at(summary, "apiVersions"), " or ");
        return say_usage("--api-version: %s is in %s", kind->name, all);
    }

    const char *path = field_path(subject, kind);
    g_autoptr(json_t) root = openapi_schema(kind, version);
    json_t *schema = find_field(kind, root, path, &error);
    if (!schema)
        return say_failure(error);
    if (output == OUTPUT_TABLE)
        print_explanation(kind, version, path, schema);
    else
        output_print_value(output, schema);
    return EXIT_SUCCESS;
}

static int explain(const Options *options)
{
    Output output = OUTPUT_TABLE;
    if (options->output && !text_matches(options->output, "^(json|yaml)$"))
        return say_usage("--output takes json or yaml");
    output_parse(options->output, &output);
    if (options->arguments && options->arguments[1])
        return say_usage("join the kind and its fields with dots, as in vm.spec.cpu");
    if (options->arguments)
        return explain_subject(options->arguments[0], output);
    if (recursive || api_version_flag)
        return say_usage("name a kind, as in: dvpnode explain vm --recursive");
    list_kinds(output);
    return EXIT_SUCCESS;
}

const Command explain_command = {
    .name = "explain",
    .arguments = "[KIND[.FIELD...]]",
    .summary = "Describe a kind or one of its fields, or list the kinds.\n"
               "The agent is not required. -o json and -o yaml print the OpenAPI schema.",
    .examples = "  dvpnode explain class.spec.virtualMachine.cpu\n"
                "  dvpnode explain instance --recursive\n",
    .flags = "output",
    .own_flags = own_flags,
    .run = explain,
};
