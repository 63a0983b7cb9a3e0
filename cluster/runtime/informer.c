#include "cluster/runtime/informer.h"

#include "base/error.h"

enum {
    PAGE_OBJECTS = 500,
    SHORTEST_WATCH_S = 300,
    LONGEST_WATCH_S = STREAM_LONGEST_S - 30,
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
};

struct Mirror {
    MirrorSettings settings;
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

static void regroup(Mirror *mirror, const char *key, json_t *before, json_t *after)
{
    const char *old = before ? mirror->settings.group_of(before) : NULL;
    const char *new = after ? mirror->settings.group_of(after) : NULL;
    json_t *left = old ? json_object_get(mirror->groups, old) : NULL;
    if (json_object_del(left, key) == 0 && !json_object_size(left))
        json_object_del(mirror->groups, old);
    if (new && !json_object_get(mirror->groups, new))
        json_object_set_new(mirror->groups, new, json_object());
    if (new)
        json_object_set(json_object_get(mirror->groups, new), key, after);
}

static void put(Mirror *mirror, const char *key, json_t *after)
{
    json_t *before = json_incref(json_object_get(mirror->objects, key));
    streams_keep(mirror->streams, before);
    if (mirror->settings.group_of)
        regroup(mirror, key, before, after);
    if (after)
        json_object_set(mirror->objects, key, after);
    else
        json_object_del(mirror->objects, key);
    if (mirror->settings.changed && (before || after))
        mirror->settings.changed(before, after, mirror->settings.data);
}

static void prepare(const Mirror *mirror, json_t *object)
{
    /* The items of Kubernetes' own lists have neither. */
    g_autofree char *api_version = kind_api_version(mirror->settings.kind, NULL);
    json_put_text(object, "apiVersion", api_version);
    json_put_text(object, "kind", mirror->settings.kind->name);
    json_object_del(json_at(object, "metadata"), "managedFields");
    if (mirror->settings.trim)
        mirror->settings.trim(object);
}

/* A watch may still tell of versions from before a write whose answer is here already. */
static void note(Mirror *mirror, json_t *object, gboolean is_gone)
{
    g_autofree char *key = cluster_key(object);
    json_t *known = mirror_get(mirror, key);
    if (known && object_version(object) + is_gone <= object_version(known))
        return;
    prepare(mirror, object);
    put(mirror, key, is_gone ? NULL : object);
}

static void hear(json_t *message, gpointer data)
{
    Mirror *mirror = data;
    json_t *object = json_at(message, "object");
    set_text(&mirror->version,
             json_text_at(mirror->listed ? message : object, "metadata.resourceVersion"));
    if (!mirror->listed) {
        mirror->remote->events++;
        if (object_name(object) && !json_text_is(message, "type", "BOOKMARK"))
            note(mirror, object, json_text_is(message, "type", "DELETED"));
        return;
    }
    set_text(&mirror->next_page, json_text_at(message, "metadata.continue"));
    size_t i;
    json_array_foreach (json_at(message, "items"), i, object) {
        g_autofree char *key = cluster_key(object);
        prepare(mirror, object);
        json_object_set(mirror->listed, key, object);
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
    Mirror *mirror = data;
    GString *path = g_string_new(mirror->path);
    mirror->began_us = g_get_monotonic_time();
    if (!mirror->listed) {
        add_parameter(path, "resourceVersion", mirror->version);
        g_string_append_printf(path, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                               g_random_int_range(SHORTEST_WATCH_S, LONGEST_WATCH_S));
    } else if (!mirror->settings.fields) {
        /* With a selector, pages would send the server past its cache through every object. */
        g_autofree char *limit = g_strdup_printf("%d", PAGE_OBJECTS);
        add_parameter(path, "limit", limit);
        add_parameter(path, "continue", mirror->next_page);
    }
    return g_string_free(path, FALSE);
}

static void take_list(Mirror *mirror)
{
    g_autoptr(json_t) listed = g_steal_pointer(&mirror->listed), old = json_copy(mirror->objects);
    const char *key;
    json_t *object;
    json_object_foreach (old, key, object)
        if (!json_object_get(listed, key))
            put(mirror, key, NULL);
    json_object_foreach (listed, key, object)
        if (!json_same(object, json_object_get(old, key)))
            put(mirror, key, object);

    g_clear_error(&mirror->failure);
    if (mirror->remote->outage)
        g_message("%s answers again", mirror->remote->endpoint->address);
    set_text(&mirror->remote->outage, NULL);
}

/* For a cluster that answers, but refuses the list. */
static char *advise(const Mirror *mirror, const GError *error)
{
    if (error_is(error, ERROR_NOT_FOUND))
        return g_strdup_printf(
            "; the cluster does not serve them as %s. If its CRDs are from a newer dvpnode, "
            "upgrade this one; if it has none, see dvpnode cluster manifests",
            mirror->settings.kind->versions[0]);
    return error_is(error, ERROR_FORBIDDEN) ? g_strdup("; see dvpnode cluster manifests") : NULL;
}

static void log_failure(const Mirror *mirror, const GError *error)
{
    Remote *remote = mirror->remote;
    if (error_is(error, ERROR_UNREACHABLE)) {
        if (g_strcmp0(remote->outage, error->message) != 0)
            g_warning("%s", error->message);
        set_text(&remote->outage, error->message);
    } else if (error_is(error, ERROR_EXPIRED)) {
        g_message("the watch of %s has expired, so they are listed again",
                  mirror->settings.kind->plural);
    } else if (!mirror->settings.fails_quietly &&
               !(mirror->failure && g_str_equal(mirror->failure->message, error->message))) {
        g_autofree char *advice = remote->endpoint->is_socket ? NULL : advise(mirror, error);
        g_warning("cannot watch %s at %s: %s%s", mirror->settings.kind->plural,
                  remote->endpoint->address, error->message, advice ? advice : "");
    }
}

static gint64 end(const GError *error, gpointer data)
{
    Mirror *mirror = data;
    gboolean was_list = mirror->listed != NULL;
    if (error) {
        log_failure(mirror, error);
        g_clear_error(&mirror->failure);
        mirror->failure = g_error_copy(error);
        json_decref(mirror->listed);
        mirror->listed = json_object();
        set_text(&mirror->next_page, NULL);
    } else if (was_list && !mirror->next_page) {
        take_list(mirror);
    }
    if (mirror->settings.settled && (error || was_list))
        mirror->settings.settled(mirror->settings.data);
    if (was_list && !error)
        return 0;

    /* At random, so that a fleet does not come back to a server all at once. */
    gboolean has_lasted = g_get_monotonic_time() - mirror->began_us > 10 * G_TIME_SPAN_SECOND;
    mirror->pause_ms = has_lasted && !was_list
                           ? FIRST_PAUSE_MS
                           : CLAMP(mirror->pause_ms * 2, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    return g_random_int_range(mirror->pause_ms / 2, mirror->pause_ms);
}

Mirror *mirror_new(Streams *streams, Remote *remote, MirrorSettings settings)
{
    static const StreamOwner owner = { begin, hear, end };
    GString *path = g_string_new(NULL);
    g_autofree char *collection = kind_path(settings.kind, NULL, settings.namespace, NULL);
    g_string_append(path, collection);
    add_parameter(path, "labelSelector", settings.labels);
    add_parameter(path, "fieldSelector", settings.fields);

    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){ settings,
                        streams,
                        remote,
                        stream_new(streams, remote, &owner, mirror),
                        g_string_free(path, FALSE),
                        json_object(),
                        json_object(),
                        json_object() };
    return mirror;
}

void mirror_free(gpointer data)
{
    Mirror *mirror = data;
    if (!mirror)
        return;
    stream_free(mirror->stream);
    streams_keep(mirror->streams, mirror->objects);
    json_decref(mirror->groups);
    json_decref(mirror->listed);
    g_free(mirror->path);
    g_free(mirror->next_page);
    g_free(mirror->version);
    g_clear_error(&mirror->failure);
    g_free(mirror);
}

gboolean mirror_is_live(const Mirror *mirror)
{
    return mirror && !mirror->listed;
}

const GError *mirror_failure(const Mirror *mirror)
{
    return mirror->failure;
}

json_t *mirror_get(const Mirror *mirror, const char *key)
{
    return key ? json_object_get(mirror->objects, key) : NULL;
}

json_t *mirror_all(const Mirror *mirror)
{
    return mirror->objects;
}

json_t *mirror_group(const Mirror *mirror, const char *group)
{
    json_t *objects = json_array(), *object;
    const char *key;
    json_object_foreach (json_object_get(mirror->groups, group), key, object)
        json_array_append(objects, object);
    return objects;
}

static json_t *note_answer(Mirror *mirror, json_t *answer)
{
    if (answer)
        note(mirror, answer, FALSE);
    streams_keep(mirror->streams, answer);
    return answer;
}

json_t *mirror_create(Mirror *mirror, const json_t *object, GError **error)
{
    return note_answer(mirror, remote_create(mirror->remote, mirror->settings.kind, object, error));
}

json_t *mirror_update(Mirror *mirror, const json_t *before, const json_t *after, GError **error)
{
    if (json_same(before, after))
        return (json_t *)before;
    return note_answer(mirror,
                       remote_update(mirror->remote, mirror->settings.kind, before, after, error));
}

gboolean mirror_delete(Mirror *mirror, const json_t *object, GError **error)
{
    json_t *left = NULL;
    gboolean is_done = remote_delete(mirror->remote, mirror->settings.kind, object, &left, error);
    note_answer(mirror, left);
    return is_done;
}
