#include "cluster/runtime/informer.h"

#include "base/error.h"

enum {
    PAGE_OBJECTS = 500,
    MIN_WATCH_S = 300,
    MAX_WATCH_S = STREAM_MAX_S - 30,
    FIRST_PAUSE_MS = 100,
    MAX_PAUSE_MS = 5000,
};

struct Informer {
    InformerSettings settings;
    Streams *streams;
    Remote *remote;
    Stream *stream;
    char *path; /* With its selectors. */
    json_t *objects, *groups;
    json_t *listed;  /* The pages so far. NULL while it watches. */
    char *next_page; /* Or NULL. */
    char *version;
    gint64 began_us;
    gint32 pause_ms;
    GError *failure;
};

static void set_text(char **place, const char *text)
{
    g_free(*place);
    *place = text && *text ? g_strdup(text) : NULL;
}

static void regroup(Informer *informer, const char *key, json_t *before, json_t *after)
{
    const char *old = before ? informer->settings.group_of(before) : NULL;
    const char *new = after ? informer->settings.group_of(after) : NULL;
    json_t *left = old ? json_object_get(informer->groups, old) : NULL;
    if (json_object_del(left, key) == 0 && !json_object_size(left))
        json_object_del(informer->groups, old);
    if (new && !json_object_get(informer->groups, new))
        json_object_set_new(informer->groups, new, json_object());
    if (new)
        json_object_set(json_object_get(informer->groups, new), key, after);
}

static void put(Informer *informer, const char *key, json_t *after)
{
    json_t *before = json_incref(json_object_get(informer->objects, key));
    streams_keep(informer->streams, before);
    if (informer->settings.group_of)
        regroup(informer, key, before, after);
    if (after)
        json_object_set(informer->objects, key, after);
    else
        json_object_del(informer->objects, key);
    if (informer->settings.changed && (before || after))
        informer->settings.changed(before, after, informer->settings.data);
}

static void prepare(const Informer *informer, json_t *object)
{
    /* The items of Kubernetes' own lists have neither. */
    g_autofree char *api_version = kind_api_version(informer->settings.kind, NULL);
    json_put_text(object, "apiVersion", api_version);
    json_put_text(object, "kind", informer->settings.kind->name);
    json_object_del(json_at(object, "metadata"), "managedFields");
    if (informer->settings.trim)
        informer->settings.trim(object);
}

/* A watch may still tell of versions from before a write whose answer is here already. */
static void note(Informer *informer, json_t *object, gboolean is_gone)
{
    g_autofree char *key = cluster_key(object);
    json_t *known = informer_get(informer, key);
    if (known && object_version(object) + is_gone <= object_version(known))
        return;
    prepare(informer, object);
    put(informer, key, is_gone ? NULL : object);
}

static void hear(json_t *message, gpointer data)
{
    Informer *informer = data;
    json_t *object = json_at(message, "object");
    set_text(&informer->version,
             json_text_at(informer->listed ? message : object, "metadata.resourceVersion"));
    if (!informer->listed) {
        informer->remote->events++;
        if (object_name(object) && !json_text_is(message, "type", "BOOKMARK"))
            note(informer, object, json_text_is(message, "type", "DELETED"));
        return;
    }
    set_text(&informer->next_page, json_text_at(message, "metadata.continue"));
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

static char *begin(gpointer data)
{
    Informer *informer = data;
    GString *path = g_string_new(informer->path);
    informer->began_us = g_get_monotonic_time();
    if (!informer->listed) {
        add_parameter(path, "resourceVersion", informer->version);
        g_string_append_printf(path, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                               g_random_int_range(MIN_WATCH_S, MAX_WATCH_S));
    } else if (!informer->settings.fields) {
        /* With a selector, pages would send the server past its cache through every object. */
        g_autofree char *limit = g_strdup_printf("%d", PAGE_OBJECTS);
        add_parameter(path, "limit", limit);
        add_parameter(path, "continue", informer->next_page);
    }
    return g_string_free(path, FALSE);
}

static void take_list(Informer *informer)
{
    g_autoptr(json_t) listed = g_steal_pointer(&informer->listed),
                      old = json_copy(informer->objects);
    const char *key;
    json_t *object;
    json_object_foreach (old, key, object)
        if (!json_object_get(listed, key))
            put(informer, key, NULL);
    json_object_foreach (listed, key, object)
        if (!json_same(object, json_object_get(old, key)))
            put(informer, key, object);

    g_clear_error(&informer->failure);
    if (informer->remote->outage)
        g_message("%s answers again", informer->remote->endpoint->address);
    set_text(&informer->remote->outage, NULL);
}

/* For a cluster that answers, but refuses the list. */
static char *advise(const Informer *informer, const GError *error)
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
        g_autofree char *advice = remote->endpoint->is_socket ? NULL : advise(informer, error);
        g_warning("cannot watch %s at %s: %s%s", informer->settings.kind->plural,
                  remote->endpoint->address, error->message, advice ? advice : "");
    }
}

static gint64 end(const GError *error, gpointer data)
{
    Informer *informer = data;
    gboolean was_list = informer->listed != NULL;
    if (error) {
        log_failure(informer, error);
        g_clear_error(&informer->failure);
        informer->failure = g_error_copy(error);
        json_decref(informer->listed);
        informer->listed = json_object();
        set_text(&informer->next_page, NULL);
    } else if (was_list && !informer->next_page) {
        take_list(informer);
    }
    if (informer->settings.settled && (error || was_list))
        informer->settings.settled(informer->settings.data);
    if (was_list && !error)
        return 0;

    /* At random, so that a fleet does not come back to a server all at once. */
    gboolean has_lasted = g_get_monotonic_time() - informer->began_us > 10 * G_TIME_SPAN_SECOND;
    informer->pause_ms = has_lasted && !was_list
                             ? FIRST_PAUSE_MS
                             : CLAMP(informer->pause_ms * 2, FIRST_PAUSE_MS, MAX_PAUSE_MS);
    return g_random_int_range(informer->pause_ms / 2, informer->pause_ms);
}

Informer *informer_new(Streams *streams, Remote *remote, InformerSettings settings)
{
    static const StreamOwner owner = { begin, hear, end };
    GString *path = g_string_new(NULL);
    g_autofree char *collection = kind_path(settings.kind, NULL, settings.namespace, NULL);
    g_string_append(path, collection);
    add_parameter(path, "labelSelector", settings.labels);
    add_parameter(path, "fieldSelector", settings.fields);

    Informer *informer = g_new(Informer, 1);
    *informer = (Informer){ settings,
                            streams,
                            remote,
                            stream_new(streams, remote, &owner, informer),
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
    streams_keep(informer->streams, informer->objects);
    json_decref(informer->groups);
    json_decref(informer->listed);
    g_free(informer->path);
    g_free(informer->next_page);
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

json_t *informer_group(const Informer *informer, const char *group)
{
    json_t *objects = json_array(), *object;
    const char *key;
    json_object_foreach (json_object_get(informer->groups, group), key, object)
        json_array_append(objects, object);
    return objects;
}

static json_t *note_answer(Informer *informer, json_t *answer)
{
    if (answer)
        note(informer, answer, FALSE);
    streams_keep(informer->streams, answer);
    return answer;
}

json_t *informer_create(Informer *informer, const json_t *object, GError **error)
{
    return note_answer(informer,
                       remote_create(informer->remote, informer->settings.kind, object, error));
}

json_t *informer_update(Informer *informer, const json_t *before, const json_t *after,
                        GError **error)
{
    if (json_same(before, after))
        return (json_t *)before;
    return note_answer(
        informer, remote_update(informer->remote, informer->settings.kind, before, after, error));
}

gboolean informer_delete(Informer *informer, const json_t *object, GError **error)
{
    json_t *left = NULL;
    gboolean is_done =
        remote_delete(informer->remote, informer->settings.kind, object, &left, error);
    note_answer(informer, left);
    return is_done;
}
