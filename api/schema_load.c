/* Loads the compiled-in schemas and resolves their references. */
#include <gio/gio.h>

#include "api/resources.h"
#include "api/schema.h"

static json_t *read_resource(const char *name)
{
    g_autofree char *path = g_strdup_printf("/schemas/%s.json", name);
    g_autoptr(GBytes) bytes = g_resource_lookup_data(api_get_resource(), path, 0, NULL);
    g_autoptr(GError) error = NULL;
    json_t *schema = json_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &error);
    if (!schema)
        g_error("%s: %s", path, error->message);
    return schema;
}

/* Keywords next to a $ref override those of the definition. */
static void resolve_references(json_t *schema, json_t *definitions)
{
    for (const char *name; (name = json_text_at(schema, "$ref"));) {
        g_autoptr(json_t) definition = json_deep_copy(json_object_get(definitions, name));
        if (!definition)
            g_error("a schema refers to the unknown definition %s", name);
        json_object_del(schema, "$ref");
        json_object_update_missing(schema, definition);
    }
    const char *key;
    json_t *child;
    json_object_foreach (schema, key, child)
        resolve_references(child, definitions);
}

/* Adds the status schema, if the kind has one: the common fields plus the kind's own. All versions
 * of a kind share it. */
static void add_status_schema(json_t *schema, const char *name, json_t *definitions)
{
    g_autoptr(json_t) statuses = read_resource("statuses");
    json_t *fields = json_object_getn(statuses, name, strcspn(name, "."));
    if (!fields)
        return;
    resolve_references(fields, definitions);
    json_t *all = json_deep_copy(json_at(definitions, "status.properties"));
    json_object_update(all, fields);
    json_put(schema, "properties.status.properties", all);
}

json_t *schema_load(const char *name)
{
    static json_t *loaded, *definitions;
    if (!loaded) {
        loaded = json_object();
        definitions = read_resource("common");
    }
    if (!json_object_get(loaded, name)) {
        json_t *schema = read_resource(name);
        json_t *properties = json_at(schema, "properties");
        json_object_update_missing_new(properties,
                                       json_deep_copy(json_at(definitions, "object.properties")));
        add_status_schema(schema, name, definitions);
        resolve_references(schema, definitions);
        json_object_set_new(loaded, name, schema);
    }
    return json_object_get(loaded, name);
}
