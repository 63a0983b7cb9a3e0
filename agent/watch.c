#include "agent/watch.h"

#include "api/columns.h"
#include "api/failure.h"
#include "api/versions.h"
#include "base/error.h"

enum {
    MOST_CHANGES = 4096,
    MOST_BYTES = 16 * 1024 * 1024,
};

struct History {
    struct {
        Change change;
        size_t bytes;
    } ring[MOST_CHANGES];
    gint64 forgotten; /* It holds the revisions after this one, up to `latest`. */
    gint64 latest;
    size_t bytes;
};

struct Watch {
    const History *history;
    Scope scope;
    json_t *initial; /* Objects that have still to be sent, from `next_initial` on. */
    size_t next_initial;
    gboolean bookmark;
    gint64 revision;
    GString *line;
    size_t sent;
    gboolean ended;
};

History *history_new(gint64 revision)
{
    History *history = g_new0(History, 1);
    history->forgotten = history->latest = revision;
    return history;
}

static void forget_oldest(History *history)
{
    size_t slot = (size_t)++history->forgotten % MOST_CHANGES;
    json_decref(history->ring[slot].change.before);
    json_decref(history->ring[slot].change.after);
    history->bytes -= history->ring[slot].bytes;
}

void history_free(History *history)
{
    while (history->forgotten < history->latest)
        forget_oldest(history);
    g_free(history);
}

void history_add(History *history, const Change *change, size_t bytes)
{
    while (history->latest - history->forgotten >= MOST_CHANGES || history->bytes > MOST_BYTES)
        forget_oldest(history);
    size_t slot = (size_t)change->revision % MOST_CHANGES;
    history->ring[slot].change =
        (Change){ change->revision, json_incref(change->before), json_incref(change->after) };
    history->ring[slot].bytes = bytes;
    history->bytes += bytes;
    history->latest = change->revision;
}

void scope_clear(Scope *scope)
{
    g_clear_pointer(&scope->namespace, g_free);
    g_clear_pointer(&scope->selector, g_ptr_array_unref);
}

static gboolean scope_holds(const Scope *scope, const json_t *object)
{
    return object && json_text_is(object, "kind", scope->kind->name) &&
           (!scope->namespace || json_text_is(object, "metadata.namespace", scope->namespace)) &&
           selector_matches(scope->selector, object);
}

json_t *scope_present(const Scope *scope, json_t *object)
{
    if (scope->version == scope->kind->versions[0])
        return json_incref(object);
    json_t *converted = json_deep_copy(object);
    version_from_stored(scope->kind, scope->version, converted);
    return converted;
}

json_t *scope_list(const Scope *scope, const Store *store)
{
    g_autoptr(GPtrArray) objects = store_list(store, scope->kind->id, scope->namespace);
    json_t *items = json_array();
    for (guint i = 0; i < objects->len; i++)
        if (selector_matches(scope->selector, objects->pdata[i]))
            json_array_append_new(items, scope_present(scope, objects->pdata[i]));
    return items;
}

json_t *scope_tabulate(const Scope *scope, json_t *object)
{
    if (!scope->table)
        return object;
    g_autoptr(json_t) objects = json_pack("[o]", object);
    return columns_table(scope->kind, objects, object_version(object), scope->table);
}

static gboolean fail_expired(gint64 revision, GError **error)
{
    return fail(error, ERROR_EXPIRED,
                "the changes since resourceVersion %" G_GINT64_FORMAT
                " are not known; list again, and watch from the list's version",
                revision);
}

Watch *watch_new(const Agent *agent, Scope *scope, gint64 since, gboolean bookmark, GError **error)
{
    const History *history = agent->history;
    if (since && (since < history->forgotten || since > history->latest)) {
        fail_expired(since, error);
        return NULL;
    }
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .history = history,
        .scope = *scope,
        .initial = since ? NULL : scope_list(scope, agent->store),
        .bookmark = bookmark,
        .revision = since ? since : history->latest,
        .line = g_string_new(NULL),
    };
    *scope = (Scope){ 0 };
    return watch;
}

static void watch_free(gpointer data)
{
    Watch *watch = data;
    scope_clear(&watch->scope);
    json_decref(watch->initial);
    g_string_free(watch->line, TRUE);
    g_free(watch);
}

/* Takes over `object`. */
static void queue_event(Watch *watch, const char *type, json_t *object)
{
    g_autoptr(json_t) event = json_pack("{s:s, s:o}", "type", type, "object", object);
    g_autofree char *text = json_print(event);
    g_string_append_c(g_string_assign(watch->line, text), '\n');
    watch->sent = 0;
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
    object_set_version(bookmark, watch->revision);
    queue_event(watch, "BOOKMARK", bookmark);
    watch->bookmark = FALSE;
}

static void queue_change(Watch *watch, const Change *change)
{
    const Scope *scope = &watch->scope;
    gboolean held = scope_holds(scope, change->before);
    if (scope_holds(scope, change->after)) {
        queue_object(watch, held ? "MODIFIED" : "ADDED", scope_present(scope, change->after));
    } else if (held) {
        g_autoptr(json_t) last = json_deep_copy(change->before);
        object_set_version(last, change->revision);
        queue_object(watch, "DELETED", scope_present(scope, last));
    }
}

static gboolean watch_is_ready(gpointer data)
{
    Watch *watch = data;
    const History *history = watch->history;
    while (watch->sent == watch->line->len && !watch->ended) {
        g_autoptr(GError) error = NULL;
        if (watch->next_initial < json_array_size(watch->initial)) {
            queue_object(watch, "ADDED",
                         json_incref(json_array_get(watch->initial, watch->next_initial++)));
        } else if (watch->initial) {
            g_clear_pointer(&watch->initial, json_release);
        } else if (watch->bookmark) {
            queue_bookmark(watch);
        } else if (watch->revision < history->forgotten) {
            fail_expired(watch->revision, &error);
            queue_event(watch, "ERROR", failure_from_error(error, NULL));
            watch->ended = TRUE;
        } else if (watch->revision < history->latest) {
            queue_change(watch, &history->ring[++watch->revision % MOST_CHANGES].change);
        } else {
            return FALSE;
        }
    }
    return TRUE;
}

static gssize watch_read(gpointer data, char *buffer, size_t size)
{
    Watch *watch = data;
    if (!watch_is_ready(watch))
        return 0;
    size_t length = MIN(size, watch->line->len - watch->sent);
    memcpy(buffer, watch->line->str + watch->sent, length);
    watch->sent += length;
    return length ? (gssize)length : -1;
}

static void watch_end(gpointer data)
{
    Watch *watch = data;
    watch->ended = TRUE;
}

const FlowType watch_flow = { watch_is_ready, watch_read, watch_end, watch_free };
