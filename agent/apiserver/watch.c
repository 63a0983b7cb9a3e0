#include "agent/apiserver/watch.h"

#include "agent/store/history.h"
#include "api/failure.h"
#include "api/unstructured.h"
#include "base/error.h"

struct Watch {
    const History *history;
    Scope scope;
    GPtrArray *initial; /* The objects for the initial events, from `next_initial` on. */
    guint next_initial;
    gboolean bookmark;
    gint64 revision;
    Chunk line;
    gboolean ended;
};

static gboolean fail_expired(gint64 revision, GError **error)
{
    return fail(error, ERROR_EXPIRED,
                "the changes since resourceVersion %" G_GINT64_FORMAT
                " are not known; list again, and watch from the list's version",
                revision);
}

Watch *watch_new(const Store *store, const History *history, Scope *scope, gint64 since,
                 gboolean bookmark, GError **error)
{
    if (since && !history_covers(history, since)) {
        fail_expired(since, error);
        return NULL;
    }
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .history = history,
        .scope = *scope,
        .initial = since ? NULL : scope_candidates(scope, store),
        .bookmark = bookmark,
        .revision = since ? since : store_revision(store),
    };
    *scope = (Scope){ 0 };
    return watch;
}

static void watch_free(gpointer data)
{
    Watch *watch = data;
    scope_clear(&watch->scope);
    g_clear_pointer(&watch->initial, g_ptr_array_unref);
    chunk_clear(&watch->line);
    g_free(watch);
}

/* Takes ownership of `object`. */
static void queue_event(Watch *watch, const char *type, json_t *object)
{
    g_autoptr(json_t) event = json_pack("{s:s, s:o}", "type", type, "object", object);
    g_autofree char *text = json_print(event);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    chunk_set(&watch->line, line);
}

static void queue_object(Watch *watch, const char *type, json_t *object)
{
    queue_event(watch, type, scope_tabulate(&watch->scope, object));
}

static void queue_bookmark(Watch *watch)
{
    g_autofree char *api_version = kind_api_version(watch->scope.kind, watch->scope.version);
    json_t *bookmark = json_pack("{s:s, s:s, s:{s:{s:s}}}", "apiVersion", api_version, "kind",
                                 watch->scope.kind->name, "metadata", "annotations",
                                 "k8s.io/initial-events-end", "true");
    unstructured_set_version(bookmark, watch->revision);
    queue_event(watch, "BOOKMARK", bookmark);
    watch->bookmark = FALSE;
}

static void queue_change(Watch *watch, const Change *change)
{
    const Scope *scope = &watch->scope;
    const Object *before = change->before, *after = change->after;
    gboolean matched_before = scope_matches(scope, before);
    if (scope_matches(scope, after)) {
        queue_object(watch, matched_before ? "MODIFIED" : "ADDED", scope_present(scope, after));
    } else if (matched_before) {
        json_t *last = scope_present(scope, before);
        unstructured_set_version(last, change->revision);
        queue_object(watch, "DELETED", last);
    }
}

static gboolean watch_is_ready(gpointer data)
{
    Watch *watch = data;
    const History *history = watch->history;
    while (chunk_is_sent(&watch->line) && !watch->ended) {
        g_autoptr(GError) error = NULL;
        if (watch->initial && watch->next_initial < watch->initial->len) {
            const Object *object = watch->initial->pdata[watch->next_initial++];
            if (scope_matches(&watch->scope, object))
                queue_object(watch, "ADDED", scope_present(&watch->scope, object));
        } else if (watch->initial) {
            g_clear_pointer(&watch->initial, g_ptr_array_unref);
        } else if (watch->bookmark) {
            queue_bookmark(watch);
        } else if (!history_covers(history, watch->revision)) {
            fail_expired(watch->revision, &error);
            queue_event(watch, "ERROR", failure_from_error(error, NULL));
            watch->ended = TRUE;
        } else if (history_after(history, watch->revision)) {
            queue_change(watch, history_after(history, watch->revision++));
        } else {
            return FALSE;
        }
    }
    return TRUE;
}

/* Fills the buffer. It is called once in each iteration of the main loop, and at one event a call,
 * even a fast client would fall behind the history during a burst of writes. */
static gssize watch_read(gpointer data, char *buffer, size_t size)
{
    Watch *watch = data;
    gssize filled = 0;
    while ((size_t)filled < size && watch_is_ready(watch)) {
        gssize length = chunk_send(&watch->line, buffer + filled, size - (size_t)filled);
        if (length < 0)
            return filled ? filled : -1;
        filled += length;
    }
    return filled;
}

static void watch_end(gpointer data)
{
    Watch *watch = data;
    watch->ended = TRUE;
}

const BodyStreamOps watch_stream_ops = { watch_is_ready, watch_read, watch_end, watch_free };
