/* Handles create, update, patch, scale and upload requests. */
#include "agent/apiserver/call.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/storage/importer.h"
#include "agent/migration/lock.h"
#include "agent/migration/source/dry_run.h"
#include "agent/migration/source/request.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/reconcile.h"
#include "api/patch.h"
#include "api/protobuf.h"
#include "api/unstructured.h"
#include "base/error.h"
#include "base/text.h"
#include "model/scale.h"

static gboolean has_type(const Call *call, const char *type)
{
    const char *given = call->request->content_type;
    return given && strcspn(given, "; ") == strlen(type) &&
           g_ascii_strncasecmp(given, type, strlen(type)) == 0;
}

static json_t *parse_body(const Call *call, GError **error)
{
    const GString *body = call->request->body;
    const char *start = text_skip_bom(body->str);
    return json_parse(start, body->len - (gsize)(start - body->str), error);
}

json_t *call_read_body(const Call *call, GError **error)
{
    /* curl sends application/x-www-form-urlencoded by default. */
    if (!call->request->content_type || has_type(call, "application/json") ||
        has_type(call, "application/x-www-form-urlencoded"))
        return parse_body(call, error);
    if (has_type(call, PROTOBUF))
        return protobuf_parse(call->request->body->str, call->request->body->len, error);
    fail(error, ERROR_MEDIA_TYPE, "the body must be application/json; `dvpnode apply` reads YAML");
    return NULL;
}

/* Fills in the field from the path, or checks that the two agree. */
static gboolean fill_or_check_field(json_t *object, const char *field, const char *expected,
                                    GError **error)
{
    json_t *given = json_at(object, field);
    if (!given || json_is_null(given) || json_text_is(object, field, ""))
        json_put_text(object, field, expected);
    g_autofree char *quoted = text_quote(expected);
    return json_text_is(object, field, expected) ||
           fail(error, ERROR_BAD_REQUEST, "%s must be %s, as in the path", field, quoted);
}

static gboolean match_to_path(const Call *call, json_t *object, GError **error)
{
    const Scope *scope = &call->scope;
    g_autofree char *api_version = kind_api_version(scope->kind, scope->version);
    json_t *metadata = json_at(object, "metadata");
    if (!json_is_object(object) || (metadata && !json_is_object(metadata)))
        return fail(error, ERROR_BAD_REQUEST, "the object and its metadata must be JSON objects");
    return fill_or_check_field(object, "kind", scope->kind->name, error) &&
           fill_or_check_field(object, "apiVersion", api_version, error) &&
           (!scope->namespace ||
            fill_or_check_field(object, "metadata.namespace", scope->namespace, error)) &&
           (!call->name || fill_or_check_field(object, "metadata.name", call->name, error));
}

/* status.assumedClass lets a dry run of several objects check an instance or group against a new
 * class that is not stored yet. */
static gboolean extract_assumed_class(const Call *call, json_t *request, InstanceClass **class,
                                      GError **error)
{
    g_autoptr(json_t) given = json_incref(json_at(request, "status.assumedClass"));
    if (!given)
        return TRUE;
    json_put(request, "status.assumedClass", NULL);
    if (unstructured_kind(given) != &kinds[KIND_INSTANCE_CLASS] || !call_parameter(call, "dryRun"))
        return fail(error, ERROR_BAD_REQUEST,
                    "status.assumedClass must be a DVPInstanceClass, and is only for a dry run");
    *class = as_instance_class(object_from_json(given));
    g_autoptr(Problems) problems = problems_new();
    return admit_check(call->runtime, *class, *class, problems, error);
}

static Object *admit(const Call *call, const Object *before, json_t *request,
                     InstanceClass **assumed_class, GError **error)
{
    if (!match_to_path(call, request, error) ||
        !extract_assumed_class(call, request, assumed_class, error))
        return NULL;
    if (*assumed_class) {
        g_autoptr(Object) after = object_from_json(request);
        if (after->kind->id == KIND_INSTANCE || after->kind->id == KIND_INSTANCE_GROUP)
            instance_check_class_switch(call->runtime, before, after, *assumed_class, "spec",
                                        call->problems);
    }
    return admit_request(call->runtime, before, request, call->problems, error);
}

/* Unlike object_equal, counts the addition or removal of a false or empty field as a change.
 * Outside the metadata, such an edit has already raised the generation. */
static gboolean is_changed(const Object *before, const Object *object)
{
    if (!object_equal(before, object))
        return TRUE;
    g_autoptr(json_t) old = typed_to_json(&before->metadata),
                      new = typed_to_json(&object->metadata);
    return !json_same(old, new);
}

static gboolean start_migration_dry_run(Call *call, const Operation *operation, GError **error)
{
    Call vm_call = *call;
    vm_call.scope.kind = &kinds[KIND_VM];
    vm_call.name = operation->spec.virtual_machine_name;
    const Vm *vm = as_vm(call_find_object(&vm_call, error));
    if (!vm)
        return FALSE;
    call->response->status = 201;
    call->response->body_stream =
        migration_dry_run(call->backend->peering, operation, vm, call->backend->pump);
    return TRUE;
}

static gboolean write_object(Call *call, const Object *before, json_t *request, GError **error)
{
    const char *dry_run = call_parameter(call, "dryRun");
    g_autoptr(InstanceClass) assumed_class = NULL;
    g_autoptr(Object) object = admit(call, before, request, &assumed_class, error);
    if (!object) {
        problems_set_subject(call->problems, call->scope.kind->name,
                             unstructured_display_name(request));
        return FALSE;
    }
    gboolean changed = is_changed(before, object);
    if (!admit_growth(call->runtime, before, object, error) ||
        (before && changed && !migration_allows_edit(call->runtime, before, error)))
        return FALSE;
    if (dry_run && !before && migration_is_operation(object))
        return start_migration_dry_run(call, as_operation(object), error);

    g_auto(EffectList) effects = { 0 };
    const Reconciler *reconciler = reconciler_of(call->runtime, object);
    if (changed && reconciler->dry_run_effects)
        reconciler->dry_run_effects(&(DryRunEffects){ call->runtime, call->backend->host,
                                                      dry_run != NULL, assumed_class, &effects },
                                    object);
    if (!dry_run && changed)
        store_put(call->runtime->store, object);
    if (!dry_run && !before)
        admit_evict_old_operation(call->runtime, object);
    if (!store_commit(call->runtime->store, error))
        return FALSE;
    call->response->status = before ? 200 : 201;
    call->response->json =
        call->is_scale ? scale_of(as_instance_group(object)) : scope_present(&call->scope, object);
    /* The effects are added to the response only, not to the stored object. */
    if (effects.len && !call->is_scale)
        json_put(call->response->json, "status.forecast", typed_to_json(&effects));
    return TRUE;
}

gboolean call_create(Call *call, GError **error)
{
    if (call->scope.kind->namespaced && !call->scope.namespace)
        return fail(error, ERROR_METHOD_NOT_ALLOWED,
                    "a %s is created in a namespace; add /namespaces/NAME to the path",
                    call->scope.kind->name);
    g_autoptr(json_t) object = call_read_body(call, error);
    return object && write_object(call, NULL, object, error);
}

gboolean call_update(Call *call, GError **error)
{
    const Object *before = call_find_object(call, error);
    g_autoptr(json_t) object = before ? call_read_body(call, error) : NULL;
    return object && write_object(call, before, object, error);
}

static gboolean check_patch_type(const Call *call, GError **error)
{
    if (!has_type(call, MERGE_PATCH) && !has_type(call, JSON_PATCH) &&
        !has_type(call, STRATEGIC_PATCH))
        return fail(error, ERROR_MEDIA_TYPE,
                    "a patch's Content-Type must be " MERGE_PATCH ", " JSON_PATCH
                    " or " STRATEGIC_PATCH "; there is no server-side apply");
    return !call_is_set(call, "force") ||
           fail(error, ERROR_BAD_REQUEST, "force is only for server-side apply; remove it");
}

static json_t *apply_patch(const Call *call, const json_t *shown, GError **error)
{
    g_autoptr(json_t) patch = parse_body(call, error);
    if (!patch)
        return NULL;
    return has_type(call, MERGE_PATCH)  ? patch_merge(shown, patch)
           : has_type(call, JSON_PATCH) ? patch_apply_operations(shown, patch, error)
                                        : patch_merge_strategically(shown, patch);
}

gboolean call_patch(Call *call, GError **error)
{
    const Object *before = check_patch_type(call, error) ? call_find_object(call, error) : NULL;
    g_autoptr(json_t) shown = before ? scope_present(&call->scope, before) : NULL;
    g_autoptr(json_t) object = before ? apply_patch(call, shown, error) : NULL;
    return object && write_object(call, before, object, error);
}

static gboolean write_scale(Call *call, const Object *before, const json_t *scale, GError **error)
{
    g_autoptr(json_t) group = scale_apply(as_instance_group(before), scale, error);
    call->is_scale = TRUE;
    return group && write_object(call, before, group, error);
}

gboolean call_update_scale(Call *call, GError **error)
{
    const Object *before = call_find_object(call, error);
    g_autoptr(json_t) scale = before ? call_read_body(call, error) : NULL;
    scale_restore_zero(scale);
    return scale && write_scale(call, before, scale, error);
}

gboolean call_patch_scale(Call *call, GError **error)
{
    const Object *before = check_patch_type(call, error) ? call_find_object(call, error) : NULL;
    g_autoptr(json_t) shown = before ? scale_of(as_instance_group(before)) : NULL;
    g_autoptr(json_t) scale = before ? apply_patch(call, shown, error) : NULL;
    return scale && write_scale(call, before, scale, error);
}

gboolean call_upload(Call *call, GError **error)
{
    const Volume *object = as_volume(call_find_object(call, error));
    if (!object)
        return FALSE;
    if (call->request->upload_bytes < 0)
        return fail(
            error, ERROR_BAD_REQUEST,
            "an upload needs a Content-Length, so that the agent can tell when it is complete");
    call->response->upload_fd =
        importer_accept_upload(call->runtime, object, call->request->upload_bytes, error);
    if (call->response->upload_fd < 0)
        return FALSE;
    call->response->status = 202;
    call->response->json = scope_present(&call->scope, call_find_object(call, NULL));
    return TRUE;
}
