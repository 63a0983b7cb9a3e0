#include "cluster/objects/definition.h"

#include "api/columns.h"
#include "api/formats.h"
#include "api/openapi.h"
#include "api/schema.h"
#include "cluster/objects/instance.h"

#define SPREAD_FIELD "topologySpreadConstraints"
#define PRESERVE_UNKNOWN "x-kubernetes-preserve-unknown-fields"

const KindId defined_kinds[] = {
    KIND_INSTANCE,      KIND_INSTANCE_GROUP, KIND_GPU_CLASS, KIND_INSTANCE_CLASS, KIND_VM_CLASS,
    KIND_CLUSTER_IMAGE, KIND_IMAGE,          KIND_DISK,      KIND_VM_ADDRESS,     KIND_VM,
    KIND_COUNT,
};

gboolean definition_is_from_deckhouse(const Kind *kind)
{
    return g_str_has_suffix(kind->group, "deckhouse.io");
}

char *definition_name(const Kind *kind)
{
    return g_strconcat(kind->plural, ".", kind->group, NULL);
}

static void expand_format(json_t *published, const char *format)
{
    FormatPattern rule = format_pattern(format);
    json_put(published, "format", NULL);
    if (rule.pattern)
        json_put_text(published, "pattern", rule.pattern);
    if (rule.max_length && !json_at(published, "maxLength"))
        json_put(published, "maxLength", json_integer((json_int_t)rule.max_length));
    if (format_is_quantity(format)) {
        json_put(published, "type", NULL);
        json_put(published, "x-kubernetes-int-or-string", json_true());
    }
}

/* Makes `published`, the OpenAPI form of the schema `source`, a structural schema. */
static void make_structural(json_t *published, const json_t *source)
{
    if (!published)
        return;
    expand_format(published, json_text_at(source, "format"));
    if (json_is_true(json_at(source, "x-immutable")))
        json_put(published, "x-kubernetes-validations",
                 json_pack("[{s:s, s:s}]", "rule", "self == oldSelf", "message",
                           "cannot be changed; create a new object instead"));
    /* Kubernetes does not accept both in one schema. */
    if (json_at(published, "properties") && json_at(published, "additionalProperties")) {
        json_put(published, "additionalProperties", NULL);
        json_put(published, PRESERVE_UNKNOWN, json_true());
    }
    make_structural(json_at(published, "items"), json_at(source, "items"));
    make_structural(json_at(published, "additionalProperties"),
                    json_at(source, "additionalProperties"));
    const char *key;
    json_t *field;
    json_object_foreach (json_at(published, "properties"), key, field)
        make_structural(field, schema_of_field(source, key));
}

static json_t *build_schema(const Kind *kind, const char *version)
{
    json_t *schema = openapi_schema(kind, version);
    json_put(schema, "x-kubernetes-group-version-kind", NULL);
    make_structural(schema, kind_schema(kind, version));
    json_put(schema, "properties.metadata", json_pack("{s:s}", "type", "object"));
    if (kind->id != KIND_INSTANCE)
        return schema;
    json_put(schema, "properties.status.properties.host",
             json_pack("{s:s, s:s}", "type", "string", "description",
                       "The Node that the instance is placed on."));
    /* Restores the original description, because the field does take effect in a cluster. */
    json_put_text(schema, "properties.spec.properties." SPREAD_FIELD ".description",
                  json_text_at(kind_schema(kind, NULL),
                               "properties.spec.properties." SPREAD_FIELD ".description"));
    return schema;
}

static const char *type_at(const Kind *kind, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", 0);
    json_t *schema = kind_schema(kind, NULL);
    for (char **key = keys; *key; key++)
        schema = schema_of_field(schema, *key);
    return json_text_is(schema, "type", "integer") ? "integer" : "string";
}

static void add_column(json_t *columns, const Column *column, const char *type)
{
    json_array_append_new(columns,
                          json_pack("{s:s, s:s+, s:s, s:i}", "name", column->name, "jsonPath", ".",
                                    column->path, "type", column->is_age ? "date" : type,
                                    "priority", column->wide));
}

/* Only instances and groups have a status in a cluster. Other kinds have theirs on each host. */
static json_t *build_columns(const Kind *kind)
{
    json_t *columns = json_array();
    if (kind->id == KIND_INSTANCE)
        add_column(columns, &(Column){ "HOST", PLACEMENT_HOST }, "string");
    g_autoptr(GArray) all = columns_of(kind);
    for (guint i = 0; i < all->len; i++) {
        const Column *column = &g_array_index(all, Column, i);
        if (kind->id == KIND_INSTANCE || kind->id == KIND_INSTANCE_GROUP ||
            !g_str_has_prefix(column->path, "status."))
            add_column(columns, column, type_at(kind, column->path));
    }
    return columns;
}

static json_t *build_version(const Kind *kind, const char *name)
{
    json_t *version = json_pack("{s:s, s:b, s:b, s:{s:{}}, s:o}", "name", name, "served", TRUE,
                                "storage", name == kind->versions[0], "subresources", "status",
                                "additionalPrinterColumns", build_columns(kind));
    if (kind->id == KIND_INSTANCE)
        json_put(version, "selectableFields", json_pack("[{s:s}]", "jsonPath", "." PLACEMENT_HOST));
    if (kind->id == KIND_INSTANCE_GROUP)
        json_put(version, "subresources.scale",
                 json_pack("{s:s, s:s, s:s}", "specReplicasPath", ".spec.replicas",
                           "statusReplicasPath", ".status.replicas", "labelSelectorPath",
                           ".status.selector"));
    if (kind->id == KIND_VM) {
        json_put(version, "deprecated", json_true());
        json_put_text(
            version, "deprecationWarning",
            "dvpnode places only DVPInstances; to run a VirtualMachine, apply it on a host");
    }
    json_put(version, "schema.openAPIV3Schema", build_schema(kind, name));
    return version;
}

json_t *definition_build(const Kind *kind)
{
    g_autofree char *name = definition_name(kind);
    g_autoptr(Object) head = object_new_of_kind(&definition_kind, NULL, name);
    map_set(&head->metadata.labels, MANAGER_LABEL, "dvpnode");
    json_t *definition = object_to_json(head);
    json_put(definition, "spec",
             json_pack("{s:s, s:s, s:{s:s, s:s}, s:[]}", "group", kind->group, "scope",
                       kind->namespaced ? "Namespaced" : "Cluster", "names", "kind", kind->name,
                       "plural", kind->plural, "versions"));
    /* The VM kind's deprecation warning would appear with every `kubectl get dvpnode`. */
    if (kind->id != KIND_VM)
        json_put(definition, "spec.names.categories", json_pack("[s]", "dvpnode"));
    /* A short name such as "class" would be ambiguous in a cluster. */
    if (kind->short_name && g_str_has_prefix(kind->group, "virtualization."))
        json_put(definition, "spec.names.shortNames", json_pack("[s]", kind->short_name));
    for (const char *const *version = kind->versions; *version; version++)
        json_array_append_new(json_at(definition, "spec.versions"), build_version(kind, *version));
    return definition;
}
