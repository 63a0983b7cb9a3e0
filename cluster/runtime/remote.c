#include "cluster/runtime/remote.h"

#include "api/patch.h"
#include "base/clock.h"
#include "base/error.h"

static _Atomic gint64 main_call_end_us;

gint64 remote_main_call_end_us(void)
{
    return main_call_end_us;
}

Remote *remote_new(Endpoint *endpoint)
{
    Remote *remote = g_new(Remote, 1);
    *remote = (Remote){ g_rc_box_acquire(endpoint), client_new_at(endpoint) };
    client_set_timeout(remote->client, CALL_TIMEOUT_MS);
    return remote;
}

void remote_free(Remote *remote)
{
    client_free(remote->client);
    endpoint_unref(remote->endpoint);
    g_free(remote->outage);
    g_free(remote);
}

gboolean remote_may_write(const Remote *remote)
{
    return !remote->get_deadlines ||
           g_get_monotonic_time() < remote->get_deadlines(remote->data).writes_until_us;
}

/* Passes the timeout to the server too, so that it does not apply a write that has timed out. */
static json_t *write_under_lease(Remote *remote, const char *method, const char *path,
                                 const json_t *body, GError **error)
{
    WriteDeadlines deadlines = remote->get_deadlines(remote->data);
    gint64 now_us = g_get_monotonic_time();
    if (now_us >= deadlines.writes_until_us) {
        fail(error, ERROR_CONFLICT,
             "this host's Lease may have expired, so the write was not sent");
        return NULL;
    }
    gint64 timeout_ms =
        CLAMP((deadlines.writes_end_us - now_us) / G_TIME_SPAN_MILLISECOND, 1, CALL_TIMEOUT_MS);
    g_autofree char *timed_path =
        g_strdup_printf("%s?timeout=%" G_GINT64_FORMAT "ms", path, timeout_ms);
    remote->calls++;
    client_set_timeout(remote->client, timeout_ms);
    json_t *response = client_call(remote->client, method, timed_path, body, NULL, error);
    client_set_timeout(remote->client, CALL_TIMEOUT_MS);
    return response;
}

json_t *remote_call(Remote *remote, const char *method, char *path, const json_t *body,
                    GError **error)
{
    json_t *response = NULL;
    if (remote->get_deadlines && !g_str_equal(method, "GET")) {
        response = write_under_lease(remote, method, path, body, error);
    } else {
        remote->calls++;
        response = client_call(remote->client, method, path, body, NULL, error);
    }
    if (g_main_context_is_owner(NULL))
        main_call_end_us = g_get_monotonic_time();
    g_free(path);
    return response;
}

static Object *call_for_object(Remote *remote, const Kind *kind, const char *method, char *path,
                               const json_t *body, GError **error)
{
    g_autoptr(json_t) response = remote_call(remote, method, path, body, error);
    return cluster_object_from_json(kind, response);
}

static gboolean ignore_not_found(GError *cause, GError **error)
{
    if (cause && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, cause);
        return FALSE;
    }
    g_clear_error(&cause);
    return TRUE;
}

gboolean remote_find(Remote *remote, const Kind *kind, const char *namespace, const char *name,
                     Object **found, GError **error)
{
    GError *cause = NULL;
    *found =
        call_for_object(remote, kind, "GET", kind_path(kind, NULL, namespace, name), NULL, &cause);
    return ignore_not_found(cause, error);
}

Object *remote_create(Remote *remote, AnyObject any, GError **error)
{
    const Kind *kind = any.object->kind;
    g_autoptr(json_t) body = object_to_json(any);
    return call_for_object(remote, kind, "POST", kind_path(kind, NULL, object_namespace(any), NULL),
                           body, error);
}

static Object *send_patch(Remote *remote, const Object *base, const char *subresource,
                          json_t *patch, GError **error)
{
    json_put_text(patch, "metadata.uid", object_uid(base));
    json_put_text(patch, "metadata.resourceVersion", base->metadata.resource_version);
    g_autofree char *path = object_path(base);
    return call_for_object(remote, base->kind, "PATCH", g_strconcat(path, subresource, NULL), patch,
                           error);
}

Object *remote_update(Remote *remote, AnyObject before, AnyObject after, GError **error)
{
    g_autoptr(json_t) old = object_to_json(before), new = object_to_json(after);
    g_autoptr(json_t) patch = patch_between(old, new);
    /* A cluster instance has no observedGeneration until some generation is observed. */
    if (!after.object->status.observed_generation)
        json_put(patch, "status.observedGeneration", NULL);
    g_autoptr(json_t) status_patch = json_pack("{s:O*}", "status", json_at(patch, "status"));
    json_object_del(patch, "status");
    g_autoptr(Object) updated = json_object_size(patch)
                                    ? send_patch(remote, before.object, "", patch, error)
                                    : object_ref(before);
    if (!updated || !json_object_size(status_patch))
        return g_steal_pointer(&updated);
    return send_patch(remote, updated, "/status", status_patch, error);
}

gboolean remote_delete(Remote *remote, AnyObject any, Object **terminating, GError **error)
{
    g_autoptr(json_t) options = json_pack("{s:{s:s, s:s}}", "preconditions", "uid", object_uid(any),
                                          "resourceVersion", any.object->metadata.resource_version);
    GError *cause = NULL;
    g_autoptr(Object) response =
        call_for_object(remote, any.object->kind, "DELETE", object_path(any), options, &cause);
    *terminating = object_is_deleting(response) ? g_steal_pointer(&response) : NULL;
    return ignore_not_found(cause, error);
}

void remote_record_event(Remote *remote, AnyObject any, gboolean warning, const char *reason,
                         const char *message)
{
    g_autofree char *subject = object_arguments(any), *now = clock_format(clock_now_s());
    g_log(G_LOG_DOMAIN, warning ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE, "%s: %s: %s", subject,
          reason, message);

    g_autofree char *prefix = g_strconcat(object_name(any), "-", NULL);
    const Event event = {
        .api_version = kinds[KIND_EVENT].versions[0],
        .kind = &kinds[KIND_EVENT],
        .metadata = { .generate_name = prefix, .namespace = object_namespace(any) },
        .involved_object = { .api_version = any.object->api_version,
                             .kind = any.object->kind->name,
                             .namespace = object_namespace(any),
                             .name = object_name(any),
                             .uid = object_uid(any) },
        .type = warning ? EVENT_TYPE_WARNING : EVENT_TYPE_NORMAL,
        .reason = reason,
        .message = message,
        .count = 1,
        .first_timestamp = now,
        .last_timestamp = now,
        .source = { .component = "dvpnode" },
    };
    object_unref(remote_create(remote, &event, NULL));
}
