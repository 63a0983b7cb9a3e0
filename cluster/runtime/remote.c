#include "cluster/runtime/remote.h"

#include "api/patch.h"
#include "base/clock.h"
#include "base/error.h"

enum {
    /* A call blocks everything else, including the heartbeat. */
    CALL_TIMEOUT_MS = 15 * 1000,
};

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

/* Passes the timeout to the server too, so that it does not apply a write that has timed out. */
static json_t *write_under_lease(Remote *remote, const char *method, const char *path,
                                 const json_t *body, GError **error)
{
    gint64 now_us = g_get_monotonic_time();
    if (now_us >= remote->writes_until_us) {
        fail(error, ERROR_CONFLICT,
             "this host's Lease may have expired, so the write was not sent");
        return NULL;
    }
    gint64 timeout_ms =
        CLAMP((remote->writes_end_us - now_us) / G_TIME_SPAN_MILLISECOND, 1, CALL_TIMEOUT_MS);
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
    if (remote->is_leased && !g_str_equal(method, "GET")) {
        response = write_under_lease(remote, method, path, body, error);
    } else {
        remote->calls++;
        response = client_call(remote->client, method, path, body, NULL, error);
    }
    json_object_del(json_at(response, "metadata"), "managedFields");
    g_free(path);
    return response;
}

static char *path_of(const Kind *kind, const json_t *object)
{
    return kind_path(kind, NULL, object_namespace(object), object_name(object));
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
                     json_t **found, GError **error)
{
    GError *cause = NULL;
    *found = remote_call(remote, "GET", kind_path(kind, NULL, namespace, name), NULL, &cause);
    return ignore_not_found(cause, error);
}

json_t *remote_create(Remote *remote, const Kind *kind, const json_t *object, GError **error)
{
    return remote_call(remote, "POST", kind_path(kind, NULL, object_namespace(object), NULL),
                       object, error);
}

static json_t *send_patch(Remote *remote, char *path, const json_t *base, json_t *patch,
                          GError **error)
{
    json_put_text(patch, "metadata.uid", object_uid(base));
    json_put_text(patch, "metadata.resourceVersion",
                  json_text_at(base, "metadata.resourceVersion"));
    return remote_call(remote, "PATCH", path, patch, error);
}

json_t *remote_update(Remote *remote, const Kind *kind, const json_t *before, const json_t *after,
                      GError **error)
{
    g_autoptr(json_t) patch = patch_between((json_t *)before, (json_t *)after);
    g_autoptr(json_t) status_patch = json_pack("{s:O*}", "status", json_at(patch, "status"));
    json_put(patch, "status", NULL);
    g_autofree char *path = path_of(kind, before);
    g_autoptr(json_t) updated = json_object_size(patch)
                                    ? send_patch(remote, g_strdup(path), before, patch, error)
                                    : json_incref((json_t *)before);
    if (!updated || !json_object_size(status_patch))
        return g_steal_pointer(&updated);
    return send_patch(remote, g_strconcat(path, "/status", NULL), updated, status_patch, error);
}

gboolean remote_delete(Remote *remote, const Kind *kind, const json_t *object, json_t **terminating,
                       GError **error)
{
    g_autoptr(json_t) options =
        json_pack("{s:{s:s, s:s}}", "preconditions", "uid", object_uid(object), "resourceVersion",
                  json_text_at(object, "metadata.resourceVersion"));
    GError *cause = NULL;
    g_autoptr(json_t) response =
        remote_call(remote, "DELETE", path_of(kind, object), options, &cause);
    *terminating = object_is_deleting(response) ? g_steal_pointer(&response) : NULL;
    return ignore_not_found(cause, error);
}

void remote_record_event(Remote *remote, const json_t *object, gboolean warning, const char *reason,
                         const char *message)
{
    g_autofree char *subject = object_arguments(object), *now = clock_format(clock_now_s());
    g_log(G_LOG_DOMAIN, warning ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE, "%s: %s: %s", subject,
          reason, message);

    g_autoptr(json_t) event = json_pack(
        "{s:{s:s+, s:s}, s:{s:O, s:O, s:s, s:s, s:s}, s:s, s:s, s:s, s:i, s:s, s:s, s:{s:s}}",
        "metadata", "generateName", object_name(object), "-", "namespace", object_namespace(object),
        "involvedObject", "apiVersion", json_at(object, "apiVersion"), "kind",
        json_at(object, "kind"), "namespace", object_namespace(object), "name", object_name(object),
        "uid", object_uid(object), "type", warning ? "Warning" : "Normal", "reason", reason,
        "message", message, "count", 1, "firstTimestamp", now, "lastTimestamp", now, "source",
        "component", "dvpnode");
    json_decref(remote_create(remote, &kinds[KIND_EVENT], event, NULL));
}
