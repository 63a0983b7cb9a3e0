#include "agent/apiserver/discovery.h"

#include "api/formats.h"
#include "api/openapi.h"
#include "base/text.h"

#define OPENAPI "/openapi/v3"

static const char *skip_prefix(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

/* Returns "v1" for /api/v1, "GROUP/VERSION" for /apis/GROUP/VERSION, and otherwise NULL. */
static const char *api_version_in(const char *path)
{
    const char *core = skip_prefix(path, "/api/"), *grouped = skip_prefix(path, "/apis/");
    if (core)
        return strchr(core, '/') ? NULL : core;
    return grouped && strchr(grouped, '/') ? grouped : NULL;
}

/* Lists the short names that the CLI accepts: vm and vms, class and classes. */
static json_t *list_short_names(const Kind *kind)
{
    const char *name = kind->short_name;
    if (!name)
        return json_array();
    json_t *names = json_pack("[s]", name);
    g_autofree char *plural = g_strconcat(name, g_str_has_suffix(name, "class") ? "es" : "s", NULL);
    if (kind_by_alias(plural, NULL) == kind)
        json_array_append_new(names, json_string(plural));
    return names;
}

static json_t *describe_resource(const Kind *kind)
{
    g_autofree char *singular = g_ascii_strdown(kind->name, -1);
    json_t *resource = json_pack("{s:s, s:s, s:s, s:b, s:o, s:[sssssss]}", "name", kind->plural,
                                 "singularName", singular, "kind", kind->name, "namespaced",
                                 kind->namespaced, "shortNames", list_short_names(kind), "verbs",
                                 "create", "delete", "get", "list", "patch", "update", "watch");
    if (kind_is_read_only(kind->id))
        json_put(resource, "verbs", json_pack("[sss]", "get", "list", "watch"));
    /* As in Kubernetes, `kubectl delete all --all` must delete only workloads. */
    if (kind->id == KIND_INSTANCE_GROUP || kind->id == KIND_INSTANCE || kind->id == KIND_VM)
        json_put(resource, "categories", json_pack("[s]", "all"));
    return resource;
}

static json_t *describe_scale(const Kind *kind)
{
    return json_pack("{s:s+, s:s, s:b, s:s, s:s, s:s, s:[sss]}", "name", kind->plural, "/scale",
                     "singularName", "", "namespaced", kind->namespaced, "group", "autoscaling",
                     "version", "v1", "kind", "Scale", "verbs", "get", "patch", "update");
}

static json_t *list_resources(const char *api_version)
{
    g_autoptr(json_t) resources = json_array();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (kind_find_version(kind, api_version))
            json_array_append_new(resources, describe_resource(kind));
    if (kind_find_version(&kinds[KIND_INSTANCE_GROUP], api_version))
        json_array_append_new(resources, describe_scale(&kinds[KIND_INSTANCE_GROUP]));
    if (!json_array_size(resources))
        return NULL;
    return json_pack("{s:s, s:s, s:s, s:O}", "apiVersion", "v1", "kind", "APIResourceList",
                     "groupVersion", api_version, "resources", resources);
}

/* Maps each served "GROUP/VERSION" to its version. A NULL `group` means all groups. */
static json_t *find_versions(const char *group)
{
    json_t *versions = json_object();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        if (group && !g_str_equal(group, kind->group))
            continue;
        for (const char *const *version = kind->versions; *version; version++) {
            g_autofree char *api_version = kind_api_version(kind, *version);
            json_object_set_new(versions, api_version, json_string(*version));
        }
    }
    return versions;
}

static json_t *describe_group(const char *group)
{
    g_autoptr(json_t) found = find_versions(group);
    if (!*group || !json_object_size(found))
        return NULL;
    json_t *versions = json_array(), *version;
    const char *api_version;
    json_object_foreach (found, api_version, version)
        json_array_append_new(
            versions, json_pack("{s:s, s:O}", "groupVersion", api_version, "version", version));
    return json_pack("{s:s, s:s, s:s, s:O, s:o}", "apiVersion", "v1", "kind", "APIGroup", "name",
                     group, "preferredVersion", json_array_get(versions, 0), "versions", versions);
}

static json_t *list_groups(void)
{
    g_autoptr(json_t) seen = json_object();
    json_t *groups = json_array();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        json_t *group = json_object_get(seen, kind->group) ? NULL : describe_group(kind->group);
        json_object_set_new(seen, kind->group, json_true());
        if (group)
            json_array_append_new(groups, group);
    }
    return json_pack("{s:s, s:s, s:o}", "apiVersion", "v1", "kind", "APIGroupList", "groups",
                     groups);
}

static json_t *list_documents(void)
{
    g_autoptr(json_t) versions = find_versions(NULL);
    json_t *paths = json_object(), *version;
    const char *api_version;
    json_object_foreach (versions, api_version, version) {
        g_autofree char *path =
            g_strconcat(strchr(api_version, '/') ? "apis/" : "api/", api_version, NULL);
        json_object_set_new(paths, path,
                            json_pack("{s:s+}", "serverRelativeURL", OPENAPI "/", path));
    }
    return json_pack("{s:o}", "paths", paths);
}

/* Every namespace exists. After a 404, kubectl checks the namespace and would blame that. */
static json_t *describe_namespace(const char *name)
{
    g_autofree char *cause = format_check("namespace", name);
    if (cause || !*name)
        return NULL;
    return json_pack("{s:s, s:s, s:{s:s}, s:{s:s}}", "apiVersion", "v1", "kind", "Namespace",
                     "metadata", "name", name, "status", "phase", "Active");
}

static json_t *describe_version(void)
{
    g_auto(GStrv) numbers = g_strsplit(DVPNODE_VERSION, ".", 3);
    return json_pack("{s:s, s:s, s:s}", "major", numbers[0], "minor", numbers[1], "gitVersion",
                     "v" DVPNODE_VERSION);
}

static json_t *describe_path(const char *path)
{
    if (g_str_equal(path, "/version"))
        return describe_version();
    if (g_str_equal(path, "/api"))
        return json_pack("{s:s, s:[s], s:[]}", "kind", "APIVersions", "versions", "v1",
                         "serverAddressByClientCIDRs");
    if (g_str_equal(path, "/apis"))
        return list_groups();
    if (g_str_equal(path, OPENAPI))
        return list_documents();
    if (skip_prefix(path, OPENAPI))
        return openapi_document(api_version_in(skip_prefix(path, OPENAPI)));
    if (skip_prefix(path, "/api/v1/namespaces/"))
        return describe_namespace(skip_prefix(path, "/api/v1/namespaces/"));
    if (api_version_in(path))
        return list_resources(api_version_in(path));
    return skip_prefix(path, "/apis/") ? describe_group(skip_prefix(path, "/apis/")) : NULL;
}

gboolean discovery_handle(const Request *request, Response *response)
{
    /* kubectl validates a `kind: List` against OpenAPI v2, in protobuf. An empty body is a valid
     * document with no schemas, so kubectl leaves the items for the agent to validate. */
    if (g_str_equal(request->path, "/openapi/v2") && request->accept &&
        strstr(request->accept, "protobuf")) {
        response->bytes = g_bytes_new(NULL, 0);
        response->content_type = "application/octet-stream";
        return TRUE;
    }
    /* The Python client ends these paths with a slash. */
    g_autofree char *path =
        g_strndup(request->path, strlen(request->path) - g_str_has_suffix(request->path, "/"));
    response->json = describe_path(path);
    return response->json != NULL;
}
