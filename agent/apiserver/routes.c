#include "agent/apiserver/call.h"
#include "agent/apiserver/discovery.h"
#include "agent/metrics/exposition.h"
#include "agent/metrics/listener.h"
#include "agent/metrics/metrics.h"
#include "api/write_options.h"
#include "base/error.h"
#include "base/text.h"

typedef enum {
    TARGET_COLLECTION,
    TARGET_OBJECT,
    TARGET_LOG,
    TARGET_CONSOLE,
    TARGET_UPLOAD,
    TARGET_SCALE,
} Target;

typedef struct {
    const char *method;
    Target target;
    WriteVerb verb; /* 0 for a read. */
    gboolean (*handler)(Call *call, GError **error);
} Route;

static const Route routes[] = {
    { "GET", TARGET_COLLECTION, .handler = call_list },
    { "POST", TARGET_COLLECTION, WRITE_OBJECT, call_create },
    { "GET", TARGET_OBJECT, .handler = call_get },
    { "PUT", TARGET_OBJECT, WRITE_OBJECT, call_update },
    { "PATCH", TARGET_OBJECT, WRITE_PATCH, call_patch },
    { "DELETE", TARGET_OBJECT, WRITE_DELETE, call_delete },
    { "GET", TARGET_LOG, .handler = call_get_log },
    { "GET", TARGET_CONSOLE, .handler = call_open_console },
    { "PUT", TARGET_UPLOAD, WRITE_UPLOAD, call_upload },
    { "GET", TARGET_SCALE, .handler = call_get_scale },
    { "PUT", TARGET_SCALE, WRITE_OBJECT, call_update_scale },
    { "PATCH", TARGET_SCALE, WRITE_PATCH, call_patch_scale },
};

gboolean routes_authorize(Access access, const char *method, GError **error)
{
    if (access == ACCESS_NONE)
        return fail(error, ERROR_FORBIDDEN,
                    "this user may not use the agent; become root, or join the group " WRITERS_GROUP
                    " or " VIEWERS_GROUP " and log in again");
    return access == ACCESS_WRITE || g_str_equal(method, "GET") ||
           fail(error, ERROR_FORBIDDEN,
                "the group " VIEWERS_GROUP
                " may only read; a change requires root or the group " WRITERS_GROUP);
}

static void find_kind(Scope *scope, const char *api_version, const char *plural)
{
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        if (g_strcmp0(kind->plural, plural) == 0 && kind_find_version(kind, api_version)) {
            scope->kind = kind;
            scope->version = kind_find_version(kind, api_version);
        }
    }
}

static GStrv split_path(const char *path)
{
    return g_strsplit(path + (*path == '/'), "/", 10);
}

static gboolean read_subresource(const Kind *kind, const char *segment, Target *target)
{
    int index = text_index((const char *[]){ "log", "console", "upload", "scale", NULL }, segment);
    *target = (Target)(TARGET_LOG + index);
    if (*target == TARGET_SCALE)
        return kind->id == KIND_INSTANCE_GROUP;
    return index >= 0 &&
           (*target == TARGET_UPLOAD ? kind_takes_uploads(kind->id) : kind->id == KIND_VM);
}

/* /api/VERSION or /apis/GROUP/VERSION, then [/namespaces/NAMESPACE]/PLURAL[/NAME[/SUBRESOURCE]] */
static gboolean read_path(char **segments, Call *call, Target *target)
{
    guint count = g_strv_length(segments);
    if (count < 3 || g_strv_contains((const char *const *)segments, ""))
        return FALSE;
    gboolean grouped = g_str_equal(segments[0], "apis");
    if (!grouped && !g_str_equal(segments[0], "api"))
        return FALSE;
    g_autofree char *api_version =
        g_strconcat(segments[1], grouped ? "/" : NULL, segments[2], NULL);

    guint at = grouped ? 3 : 2;
    if (count > at + 2 && g_str_equal(segments[at], "namespaces")) {
        call->scope.namespace = g_strdup(segments[at + 1]);
        at += 2;
    }
    find_kind(&call->scope, api_version, segments[at]);
    const Kind *kind = call->scope.kind;
    if (!kind || count > at + 3)
        return FALSE;
    call->name = segments[at + 1];
    *target = call->name ? TARGET_OBJECT : TARGET_COLLECTION;
    if (count == at + 3 && !read_subresource(kind, segments[at + 2], target))
        return FALSE;
    return call->scope.namespace ? kind->namespaced : !kind->namespaced || !call->name;
}

static gboolean check_query(const Request *request, const Route *route, GError **error)
{
    if (request->ambiguous) {
        g_autofree char *quoted = text_quote(request->ambiguous);
        return fail(error, ERROR_BAD_REQUEST,
                    "the parameter %s is given twice, with different values; keep one", quoted);
    }
    return !route->verb || write_options_check_query(route->verb, request->query, error);
}

static gboolean dispatch(Call *call, Target target, GError **error)
{
    const Kind *kind = call->scope.kind;
    const char *method = call->request->method;
    if (kind->id == KIND_SECRET && call->request->access != ACCESS_WRITE)
        return fail(error, ERROR_FORBIDDEN,
                    "the group " VIEWERS_GROUP
                    " may not read Secrets; that requires root or the group " WRITERS_GROUP);
    if (kind_is_read_only(kind->id) && !g_str_equal(method, "GET"))
        return fail(error, ERROR_METHOD_NOT_ALLOWED,
                    "only the agent writes a %s; see dvpnode migrate --help", kind->name);
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (routes[i].target == target && g_str_equal(routes[i].method, method))
            return check_query(call->request, &routes[i], error) && routes[i].handler(call, error);
    g_autofree char *quoted = text_quote(method);
    return fail(error, ERROR_METHOD_NOT_ALLOWED, "this path does not take the method %s", quoted);
}

gboolean routes_is_upload(const char *method, const char *path)
{
    if (!g_str_equal(method, "PUT"))
        return FALSE;
    g_auto(GStrv) segments = split_path(path);
    Call call = { 0 };
    Target target = TARGET_COLLECTION;
    gboolean is_known = read_path(segments, &call, &target);
    scope_clear(&call.scope);
    return is_known && target == TARGET_UPLOAD;
}

static gboolean handle_metrics(const ApiBackend *backend, const Request *request,
                               Response *response)
{
    if (!g_str_equal(request->path, METRICS_PATH))
        return FALSE;
    response->content_type = EXPOSITION_CONTENT_TYPE;
    response->body_stream = metrics_begin_scrape(backend->metrics);
    return TRUE;
}

gboolean routes_handle(const ApiBackend *backend, const Request *request, Response *response,
                       Problems *problems, GError **error)
{
    response->status = 200;
    if (g_str_equal(request->method, "GET") &&
        (discovery_handle(request, response) || handle_metrics(backend, request, response)))
        return TRUE;

    g_auto(GStrv) segments = split_path(request->path);
    g_autofree char *quoted = text_quote(request->path);
    Call call = { backend, backend->runtime, request, .response = response, .problems = problems };
    call.scope.is_redacted = request->access != ACCESS_WRITE;
    Target target = TARGET_COLLECTION;
    gboolean handled = read_path(segments, &call, &target)
                           ? dispatch(&call, target, error)
                           : fail(error, ERROR_NOT_FOUND,
                                  "there is nothing at %s; paths are like "
                                  "/apis/dvpnode.io/v1alpha1/namespaces/default/dvpinstances",
                                  quoted);
    scope_clear(&call.scope);
    return handled;
}
