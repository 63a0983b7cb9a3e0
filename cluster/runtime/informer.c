#include "cluster/runtime/informer.h"

#include "base/error.h"

enum {
    PAGE_OBJECTS = 500,
    MIN_WATCH_S = 300,
    MAX_WATCH_S = STREAM_MAX_S - 30,
    MIN_BACKOFF_MS = 100,
    MAX_BACKOFF_MS = 5000,
};

struct Informer {
    InformerSettings settings;
    Streams *streams;
    Remote *remote;
    Stream *stream;
    char *path; /* Includes the selectors. */
    json_t *objects, *index;
    json_t *listed;       /* The objects listed so far. NULL during a watch. */
    char *continue_token; /* Or NULL. */
    char *version;
    gint64 began_us;
    gint32 backoff_ms;
    GError *failure;
};

static void set_text(char **place, const char *text)
{
    g_free(*place);
    *place = text && *text ? g_strdup(text) : NULL;
}

static void update_index(Informer *informer, const char *key, json_t *before, json_t *after)
{
    const char *old = before ? informer->settings.index_func(before) : NULL;
    const char *new = after ? informer->settings.index_func(after) : NULL;
    json_t *old_bucket = old ? json_object_get(informer->index, old) : NULL;
    if (json_object_del(old_bucket, key) == 0 && !json_object_size(old_bucket))
        json_object_del(informer->index, old);
    if (new && !json_object_get(informer->index, new))
        json_object_set_new(informer->index, new, json_object());
    if (new)
        json_object_set(json_object_get(informer->index, new), key, after);
}

static void cache_put(Informer *informer, const char *key, json_t *after)
{
    json_t *before = json_incref(json_object_get(informer->objects, key));
    streams_defer_decref(informer->streams, before);
    if (informer->settings.index_func)
        update_index(informer, key, before, after);
    if (after)
        json_object_set(informer->objects, key, after);
    else
        json_object_del(informer->objects, key);
    if (informer->settings.changed && (before || after))
        informer->settings.changed(before, after, informer->settings.data);
}

static void prepare(const Informer *informer, json_t *object)
{
    /* The items in lists of built-in Kubernetes kinds have no apiVersion or kind. */
    g_autofree char *api_version = kind_api_version(informer->settings.kind, NULL);
    json_put_text(object, "apiVersion", api_version);
    json_put_text(object, "kind", informer->settings.kind->name);
    json_object_del(json_at(object, "metadata"), "managedFields");
    if (informer->settings.trim)
        informer->settings.trim(object);
}

/* Ignores stale versions, which a watch may deliver after the response to a later write. */
static void cache_put_if_newer(Informer *informer, json_t *object, gboolean is_deleted)
{
    g_autofree char *key = cluster_key(object);
    json_t *cached = informer_get(informer, key);
    if (cached && object_version(object) + is_deleted <= object_version(cached))
        return;
    prepare(informer, object);
    cache_put(informer, key, is_deleted ? NULL : object);
}

static void on_message(json_t *message, gpointer data)
{
    Informer *informer = data;
    json_t *object = json_at(message, "object");
    set_text(&informer->version,
             json_text_at(informer->listed ? message : object, "metadata.resourceVersion"));
    if (!informer->listed) {
        informer->remote->events++;
        if (object_name(object) && !json_text_is(message, "type", "BOOKMARK"))
            cache_put_if_newer(informer, object, json_text_is(message, "type", "DELETED"));
        return;
    }
    set_text(&informer->continue_token, json_text_at(message, "metadata.continue"));
    size_t i;
    json_array_foreach (json_at(message, "items"), i, object) {
        g_autofree char *key = cluster_key(object);
        prepare(informer, object);
        json_object_set(informer->listed, key, object);
    }
}

static void add_parameter(GString *path, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(path, value, NULL, FALSE);
}

static char *on_begin(gpointer data)
{
    Informer *informer = data;
    GString *path = g_string_new(informer->path);
    informer->began_us = g_get_monotonic_time();
    if (!informer->listed) {
        add_parameter(path, "resourceVersion", informer->version);
        g_string_append_printf(path, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                               g_random_int_range(MIN_WATCH_S, MAX_WATCH_S));
    } else if (!informer->settings.fields) {
        /* With a field selector, paging makes the server bypass its cache and scan everything. */
        g_autofree char *limit = g_strdup_printf("%d", PAGE_OBJECTS);
        add_parameter(path, "limit", limit);
        add_parameter(path, "continue", informer->continue_token);
    }
    return g_string_free(path, FALSE);
}

static void apply_list(Informer *informer)
{
    g_autoptr(json_t) listed = g_steal_pointer(&informer->listed),
                      old = json_copy(informer->objects);
    const char *key;
    json_t *object;
    json_object_foreach (old, key, object)
        if (!json_object_get(listed, key))
            cache_put(informer, key, NULL);
    json_object_foreach (listed, key, object)
        if (!json_same(object, json_object_get(old, key)))
            cache_put(informer, key, object);

    g_clear_error(&informer->failure);
    if (informer->remote->outage)
        g_message("%s is reachable again", informer->remote->endpoint->address);
    set_text(&informer->remote->outage, NULL);
}

/* Returns a hint for a cluster that responds but rejects the list, or NULL. */
static char *format_hint(const Informer *informer, const GError *error)
{
    if (error_is(error, ERROR_NOT_FOUND))
        return g_strdup_printf(
            "; the cluster does not serve them as %s. If its CRDs are from a newer dvpnode, "
            "upgrade this one; if it has none, see dvpnode cluster manifests",
            informer->settings.kind->versions[0]);
    return error_is(error, ERROR_FORBIDDEN) ? g_strdup("; see dvpnode cluster manifests") : NULL;
}

static void log_failure(const Informer *informer, const GError *error)
{
    Remote *remote = informer->remote;
    if (error_is(error, ERROR_UNREACHABLE)) {
        if (g_strcmp0(remote->outage, error->message) != 0)
            g_warning("%s", error->message);
        set_text(&remote->outage, error->message);
    } else if (error_is(error, ERROR_EXPIRED)) {
        g_message("the watch of %s has expired, so they are listed again",
                  informer->settings.kind->plural);
    } else if (!informer->settings.fails_quietly &&
               !(informer->failure && g_str_equal(informer->failure->message, error->message))) {
        g_autofree char *hint = remote->endpoint->is_socket ? NULL : format_hint(informer, error);
        g_warning("cannot watch %s at %s: %s%s", informer->settings.kind->plural,
                  remote->endpoint->address, error->message, hint ? hint : "");
    }
}

static gint64 on_end(const GError *error, gpointer data)
{
    Informer *informer = data;
    gboolean was_list = informer->listed != NULL;
    if (error) {
        log_failure(informer, error);
        g_clear_error(&informer->failure);
        informer->failure = g_error_copy(error);
        json_decref(informer->listed);
        informer->listed = json_object();
        set_text(&informer->continue_token, NULL);
    } else if (was_list && !informer->continue_token) {
        apply_list(informer);
    }
    if (informer->settings.list_done && (error || was_list))
        informer->settings.list_done(informer->settings.data);
    if (was_list && !error)
        return 0;

    /* The jitter keeps the hosts from all reconnecting to a server at once. */
    gboolean was_stable = g_get_monotonic_time() - informer->began_us > 10 * G_TIME_SPAN_SECOND;
    informer->backoff_ms = was_stable && !was_list
                               ? MIN_BACKOFF_MS
                               : CLAMP(informer->backoff_ms * 2, MIN_BACKOFF_MS, MAX_BACKOFF_MS);
    return g_random_int_range(informer->backoff_ms / 2, informer->backoff_ms);
}

Informer *informer_new(Streams *streams, Remote *remote, InformerSettings settings)
{
    static const StreamOps ops = { on_begin, on_message, on_end };
    GString *path = g_string_new(NULL);
    g_autofree char *collection = kind_path(settings.kind, NULL, settings.namespace, NULL);
    g_string_append(path, collection);
    add_parameter(path, "labelSelector", settings.labels);
    add_parameter(path, "fieldSelector", settings.fields);

    Informer *informer = g_new(Informer, 1);
    *informer = (Informer){ settings,
                            streams,
                            remote,
                            stream_new(streams, remote, &ops, informer),
                            g_string_free(path, FALSE),
                            json_object(),
                            json_object(),
                            json_object() };
    return informer;
}

void informer_free(gpointer data)
{
    Informer *informer = data;
    if (!informer)
        return;
    stream_free(informer->stream);
    streams_defer_decref(informer->streams, informer->objects);
    json_decref(informer->index);
    json_decref(informer->listed);
    g_free(informer->path);
    g_free(informer->continue_token);
    g_free(informer->version);
    g_clear_error(&informer->failure);
    g_free(informer);
}

gboolean informer_is_live(const Informer *informer)
{
    return informer && !informer->listed;
}

const GError *informer_failure(const Informer *informer)
{
    return informer->failure;
}

json_t *informer_get(const Informer *informer, const char *key)
{
    return key ? json_object_get(informer->objects, key) : NULL;
}

json_t *informer_all(const Informer *informer)
{
    return informer->objects;
}

json_t *informer_by_index(const Informer *informer, const char *index_key)
{
    json_t *objects = json_array(), *object;
    const char *key;
    json_object_foreach (json_object_get(informer->index, index_key), key, object)
        json_array_append(objects, object);
    return objects;
}

static json_t *cache_response(Informer *informer, json_t *response)
{
    if (response)
        cache_put_if_newer(informer, response, FALSE);
    streams_defer_decref(informer->streams, response);
    return response;
}

json_t *informer_create(Informer *informer, const json_t *object, GError **error)
{
    return cache_response(informer,
                          remote_create(informer->remote, informer->settings.kind, object, error));
}

json_t *informer_update(Informer *informer, const json_t *before, const json_t *after,
                        GError **error)
{
    if (json_same(before, after))
        return (json_t *)before;
    return cache_response(
        informer, remote_update(informer->remote, informer->settings.kind, before, after, error));
}

gboolean informer_delete(Informer *informer, const json_t *object, GError **error)
{
    json_t *terminating = NULL;
    gboolean is_done =
        remote_delete(informer->remote, informer->settings.kind, object, &terminating, error);
    cache_response(informer, terminating);
    return is_done;
}
