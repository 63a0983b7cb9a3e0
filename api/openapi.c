#include "api/openapi.h"

#include "api/patch.h"

#define GVK_EXTENSION "x-kubernetes-group-version-kind"

G_GNUC_PRINTF(2, 3)
static void add_sentence(GString *text, const char *format, ...)
{
    if (text->len)
        g_string_append_c(text, ' ');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
}

static void describe_limits(GString *text, const json_t *schema)
{
    json_t *minimum = json_at(schema, "minimum"), *maximum = json_at(schema, "maximum");
    json_t *entries = json_at(schema, "maxItems"), *bytes = json_at(schema, "maxLength");
    if (minimum && maximum)
        add_sentence(text, "From %lld to %lld.", json_integer_value(minimum),
                     json_integer_value(maximum));
    else if (minimum)
        add_sentence(text, "At least %lld.", json_integer_value(minimum));
    if (entries)
        add_sentence(text, "At most %lld entries.", json_integer_value(entries));
    if (bytes)
        add_sentence(text, "At most %lld bytes.", json_integer_value(bytes));
}

static void describe_support(GString *text, const json_t *schema)
{
    if (json_is_true(json_at(schema, "x-immutable")))
        add_sentence(text, "This field cannot be changed.");
    if (json_at(schema, "x-no-effect"))
        add_sentence(text, "This field has no effect: %s.", json_text_at(schema, "x-no-effect"));
    if (json_at(schema, "x-unavailable"))
        add_sentence(text, "%s is refused: dvpnode has no %s.",
                     json_at(schema, "default") ? "Any other value" : "This field",
                     json_text_at(schema, "x-unavailable"));

    g_autoptr(json_t) refused = json_array();
    const char *value;
    json_t *instead;
    json_object_foreach (json_at(schema, "x-unavailable-values"), value, instead)
        json_array_append_new(refused, json_string(value));
    g_autofree char *values = json_join_texts(refused, ", ");
    if (*values)
        add_sentence(text, "These values are valid in DVP, but are refused: %s.", values);
}

static json_t *describe(const json_t *schema)
{
    g_autoptr(GString) text = g_string_new(json_text_at(schema, "description"));
    describe_limits(text, schema);
    json_t *default_value = json_at(schema, "default");
    g_autofree char *printed =
        default_value && !json_is_object(default_value) ? json_print(default_value) : NULL;
    if (printed)
        add_sentence(text, "The default is %s.",
                     json_is_string(default_value) ? json_string_value(default_value) : printed);
    describe_support(text, schema);
    return text->len ? json_string(text->str) : NULL;
}

static json_t *convert(const json_t *schema)
{
    static const char *const copied_keywords[] = { "type",     "required", "enum",     "default",
                                                   "pattern",  "format",   "minimum",  "maximum",
                                                   "minItems", "maxItems", "maxLength" };
    json_t *converted = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(copied_keywords); i++)
        json_put(converted, copied_keywords[i],
                 json_deep_copy(json_at(schema, copied_keywords[i])));
    json_put(converted, "description", describe(schema));

    json_t *items = json_at(schema, "items"), *additional = json_at(schema, "additionalProperties");
    if (items)
        json_put(converted, "items", convert(items));
    if (json_is_object(additional))
        json_put(converted, "additionalProperties", convert(additional));
    if (json_is_true(additional))
        json_put(converted, "x-kubernetes-preserve-unknown-fields", json_true());

    g_autoptr(json_t) properties = json_object();
    const char *key;
    json_t *field;
    json_object_foreach (json_at(schema, "properties"), key, field)
        json_object_set_new(properties, key, convert(field));
    if (json_object_size(properties))
        json_put(converted, "properties", json_incref(properties));
    return converted;
}

static json_t *new_gvk(const Kind *kind, const char *version, const char *suffix)
{
    return json_pack("{s:s, s:s, s:s+}", "group", kind->group, "version",
                     version ? version : kind->versions[0], "kind", kind->name, suffix);
}

json_t *openapi_schema(const Kind *kind, const char *version)
{
    json_t *schema = convert(kind_schema(kind, version));
    json_put(schema, GVK_EXTENSION, json_pack("[o]", new_gvk(kind, version, "")));
    return schema;
}

static json_t *new_schema_ref(const Kind *kind, const char *suffix)
{
    return json_pack("{s:s++}", "$ref", "#/components/schemas/", kind->name, suffix);
}

static json_t *list_schema(const Kind *kind, const char *version)
{
    json_t *schema =
        json_pack("{s:s, s:[o]}", "type", "object", GVK_EXTENSION, new_gvk(kind, version, "List"));
    json_put_text(schema, "properties.apiVersion.type", "string");
    json_put_text(schema, "properties.kind.type", "string");
    json_put_text(schema, "properties.metadata.type", "object");
    json_put_text(schema, "properties.metadata.properties.resourceVersion.type", "string");
    json_put(schema, "properties.items",
             json_pack("{s:s, s:o}", "type", "array", "items", new_schema_ref(kind, "")));
    return schema;
}

typedef enum {
    BODY_NONE,
    BODY_OBJECT,
    BODY_PATCH,
} Body;

typedef struct {
    const char *method, *action, *status;
    gboolean on_object;
    Body body;
    const char *query[7];
} Operation;

/* kubectl leaves validation to the server if PATCH accepts fieldValidation. */
// clang-format off
static const Operation operations[] = {
    { "get", "list", "200", FALSE, BODY_NONE, { "labelSelector", "fieldSelector", "watch", "resourceVersion", "sendInitialEvents", "timeoutSeconds" } },
    { "post", "post", "201", FALSE, BODY_OBJECT, { "dryRun", "fieldValidation" } },
    { "get", "get", "200", TRUE, BODY_NONE },
    { "put", "put", "200", TRUE, BODY_OBJECT, { "dryRun", "fieldValidation" } },
    { "patch", "patch", "200", TRUE, BODY_PATCH, { "dryRun", "fieldValidation" } },
    { "delete", "delete", "200", TRUE, BODY_NONE, { "dryRun", "propagationPolicy", "orphanDependents" } },
};
// clang-format on

static void add_parameter(json_t *parent, const char *location, const char *name)
{
    json_array_append_new(json_ensure_array(parent, "parameters"),
                          json_pack("{s:s, s:s, s:b, s:{s:s}}", "name", name, "in", location,
                                    "required", g_str_equal(location, "path"), "schema", "type",
                                    "string"));
}

static json_t *describe_operation(const Operation *operation, const Kind *kind, const char *version)
{
    const char *suffix = g_str_equal(operation->action, "list") ? "List" : "";
    json_t *described = json_pack(
        "{s:s, s:o, s:{s:{s:s, s:{s:{s:o}}}}}", "x-kubernetes-action", operation->action,
        GVK_EXTENSION, new_gvk(kind, version, ""), "responses", operation->status, "description",
        "Success", "content", "application/json", "schema", new_schema_ref(kind, suffix));
    for (const char *const *name = operation->query; *name; name++)
        add_parameter(described, "query", *name);
    if (operation->body == BODY_OBJECT)
        json_put(described, "requestBody.content.application/json.schema",
                 new_schema_ref(kind, ""));
    /* The strategic merge patch is not advertised: kubectl would look for merge keys, which these
     * schemas lack. */
    if (operation->body == BODY_PATCH) {
        json_put_text(described, "requestBody.content." MERGE_PATCH ".schema.type", "object");
        json_put(described, "requestBody.content." JSON_PATCH ".schema",
                 json_pack("{s:s, s:{s:s}}", "type", "array", "items", "type", "object"));
    }
    return described;
}

static void add_path(json_t *paths, const Kind *kind, const char *version, gboolean in_namespace,
                     gboolean on_object)
{
    json_t *item = json_object();
    if (in_namespace)
        add_parameter(item, "path", "namespace");
    if (on_object)
        add_parameter(item, "path", "name");
    gboolean only_lists = kind->namespaced && !in_namespace;
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (operations[i].on_object == on_object && !(only_lists && operations[i].body) &&
            (!kind_is_read_only(kind->id) || g_str_equal(operations[i].method, "get")))
            json_put(item, operations[i].method, describe_operation(&operations[i], kind, version));

    g_autofree char *escaped =
        kind_path(kind, version, in_namespace ? "{namespace}" : NULL, on_object ? "{name}" : NULL);
    g_autofree char *path = g_uri_unescape_string(escaped, NULL);
    json_object_set_new(paths, path, item);
}

json_t *openapi_document(const char *api_version)
{
    g_autoptr(json_t) paths = json_object();
    g_autoptr(json_t) schemas = json_object();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        const char *version = kind_find_version(kind, api_version);
        if (!version)
            continue;
        if (kind->namespaced)
            add_path(paths, kind, version, FALSE, FALSE);
        add_path(paths, kind, version, kind->namespaced, FALSE);
        add_path(paths, kind, version, kind->namespaced, TRUE);
        g_autofree char *list_name = g_strconcat(kind->name, "List", NULL);
        json_object_set_new(schemas, kind->name, openapi_schema(kind, version));
        json_object_set_new(schemas, list_name, list_schema(kind, version));
    }
    if (!json_object_size(paths))
        return NULL;
    return json_pack("{s:s, s:{s:s, s:s}, s:O, s:{s:O}}", "openapi", "3.0.0", "info", "title",
                     "dvpnode", "version", DVPNODE_VERSION, "paths", paths, "components", "schemas",
                     schemas);
}
