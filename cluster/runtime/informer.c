#include "cluster/runtime/informer.h"

#include "base/error.h"
#include "base/retry.h"
#include "base/text.h"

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
    GQueue objects;
    GHashTable *links;    /* The links of `objects`, by key. */
    GHashTable *index;    /* Arrays of objects, by index key. */
    GPtrArray *listed;    /* The objects listed so far. NULL during a watch. */
    char *continue_token; /* Or NULL. */
    char *version;
    gint64 began_us;
    unsigned failures;
    GError *failure;
};

static void set_text(char **place, const char *text)
{
    g_free(*place);
    *place = text && *text ? g_strdup(text) : NULL;
}

static void update_index(Informer *informer, Object *before, Object *after)
{
    const char *old = before ? informer->settings.index_func(before) : NULL;
    const char *new = after ? informer->settings.index_func(after) : NULL;
    GPtrArray *old_bucket = old ? g_hash_table_lookup(informer->index, old) : NULL;
    if (old_bucket && g_ptr_array_remove(old_bucket, before) && !old_bucket->len)
        g_hash_table_remove(informer->index, old);
    if (new && !g_hash_table_contains(informer->index, new))
        g_hash_table_insert(informer->index, g_strdup(new), g_ptr_array_new());
    if (new)
        g_ptr_array_add(g_hash_table_lookup(informer->index, new), after);
}

static void cache_put(Informer *informer, const char *key, Object *after)
{
    GList *link = g_hash_table_lookup(informer->links, key);
    Object *before = link ? link->data : NULL;
    streams_defer_unref(informer->streams, before);
    if (informer->settings.index_func)
        update_index(informer, before, after);
    if (link && after) {
        link->data = object_ref(after);
    } else if (link) {
        g_queue_delete_link(&informer->objects, link);
        g_hash_table_remove(informer->links, key);
    } else if (after) {
        g_queue_push_tail(&informer->objects, object_ref(after));
        g_hash_table_insert(informer->links, g_strdup(key), informer->objects.tail);
    }
    if (informer->settings.changed && (before || after))
        informer->settings.changed(before, after, informer->settings.data);
}

static Object *trim(const Informer *informer, Object *object)
{
    if (informer->settings.trim)
        informer->settings.trim(object);
    return object;
}

/* Ignores stale versions, which a watch may deliver after the response to a later write. */
static void cache_put_if_newer(Informer *informer, Object *object, gboolean is_deleted)
{
    g_autofree char *key = cluster_key(object);
    const Object *cached = informer_get(informer, key);
    if (cached && object_version(object) + is_deleted <= object_version(cached))
        return;
    cache_put(informer, key, is_deleted ? NULL : trim(informer, object));
}

static void on_message(json_t *message, gpointer data)
{
    Informer *informer = data;
    const Kind *kind = informer->settings.kind;
    if (!informer->listed) {
        g_autoptr(Object) object = cluster_object_from_json(kind, json_at(message, "object"));
        const char *type = json_text_at(message, "type");
        set_text(&informer->version, OR_EMPTY(object)->metadata.resource_version);
        informer->remote->events++;
        if (object_name(object) && !text_equal(type, "BOOKMARK"))
            cache_put_if_newer(informer, object, text_equal(type, "DELETED"));
        return;
    }
    set_text(&informer->version, json_text_at(message, "metadata.resourceVersion"));
    set_text(&informer->continue_token, json_text_at(message, "metadata.continue"));
    size_t i;
    json_t *item;
    json_array_foreach (json_at(message, "items"), i, item) {
        g_autoptr(Object) object = cluster_object_from_json(kind, item);
        if (object_name(object))
            g_ptr_array_add(informer->listed, trim(informer, g_steal_pointer(&object)));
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

static void drop_unlisted(Informer *informer, const GPtrArray *listed)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < listed->len; i++)
        g_hash_table_add(keys, cluster_key(listed->pdata[i]));
    g_autoptr(GList) cached = g_list_copy(informer->objects.head);
    for (GList *each = cached; each; each = each->next) {
        g_autofree char *key = cluster_key(each->data);
        if (!g_hash_table_contains(keys, key))
            cache_put(informer, key, NULL);
    }
}

static void apply_list(Informer *informer)
{
    g_autoptr(GPtrArray) listed = g_steal_pointer(&informer->listed);
    drop_unlisted(informer, listed);
    for (guint i = 0; i < listed->len; i++) {
        Object *object = listed->pdata[i];
        g_autofree char *key = cluster_key(object);
        if (!object_equal(object, informer_get(informer, key)))
            cache_put(informer, key, object);
    }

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
        g_clear_pointer(&informer->listed, g_ptr_array_unref);
        informer->listed = object_array_new();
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
    informer->failures = was_stable && !was_list ? 1 : informer->failures + 1;
    gint32 backoff_ms = (gint32)retry_delay(informer->failures, MIN_BACKOFF_MS, MAX_BACKOFF_MS);
    return g_random_int_range(backoff_ms / 2, backoff_ms);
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
    *informer = (Informer){
        settings,
        streams,
        remote,
        stream_new(streams, remote, &ops, informer),
        g_string_free(path, FALSE),
        .links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                       (GDestroyNotify)g_ptr_array_unref),
        .listed = object_array_new(),
    };
    return informer;
}

void informer_free(gpointer data)
{
    Informer *informer = data;
    if (!informer)
        return;
    stream_free(informer->stream);
    while (informer->objects.length)
        streams_defer_unref(informer->streams, g_queue_pop_head(&informer->objects));
    g_hash_table_unref(informer->links);
    g_hash_table_unref(informer->index);
    g_clear_pointer(&informer->listed, g_ptr_array_unref);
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

const Object *informer_get(const Informer *informer, const char *key)
{
    const GList *link = key ? g_hash_table_lookup(informer->links, key) : NULL;
    return link ? link->data : NULL;
}

GList *informer_all(const Informer *informer)
{
    return informer ? informer->objects.head : NULL;
}

GPtrArray *informer_by_index(const Informer *informer, const char *index_key)
{
    GPtrArray *bucket = index_key ? g_hash_table_lookup(informer->index, index_key) : NULL;
    return bucket ? g_ptr_array_copy(bucket, NULL, NULL) : g_ptr_array_new();
}

static const Object *cache_response(Informer *informer, Object *response)
{
    if (response)
        cache_put_if_newer(informer, response, FALSE);
    streams_defer_unref(informer->streams, response);
    return response;
}

const Object *informer_create(Informer *informer, AnyObject any, GError **error)
{
    return cache_response(informer, remote_create(informer->remote, any, error));
}

const Object *informer_update(Informer *informer, AnyObject before, AnyObject after, GError **error)
{
    if (object_equal(before, after))
        return before.object;
    return cache_response(informer, remote_update(informer->remote, before, after, error));
}

gboolean informer_delete(Informer *informer, AnyObject any, GError **error)
{
    Object *terminating = NULL;
    gboolean is_done = remote_delete(informer->remote, any, &terminating, error);
    cache_response(informer, terminating);
    return is_done;
}
