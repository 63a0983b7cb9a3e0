#include "cli/commands/watch.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/common/targets.h"
#include "cli/output/rows.h"
#include "cli/output/terminal.h"

enum {
    /* The initial list gets at least this long, even with a shorter --timeout. */
    MIN_LIST_TIMEOUT_MS = 5 * 1000,
    RECONNECT_DELAY_MS = 200,
};

typedef struct {
    const json_t *targets;
    Output output;
    RowStyle style;
    Table *table;
    TableWidths *widths;
    json_t *known;   /* The last seen version of each object, by key. */
    json_t *listing; /* A watch's initial objects, collected until the BOOKMARK arrives. */
    gboolean has_printed;
} Watcher;

static void print_change(Watcher *watcher, const char *change, json_t *object)
{
    if (watcher->output >= OUTPUT_JSON) {
        g_autoptr(json_t) value = watcher->style.with_change
                                      ? json_pack("{s:s, s:O}", "type", change, "object", object)
                                      : json_incref(object);
        printf("%s", watcher->output == OUTPUT_YAML && watcher->has_printed ? "---\n" : "");
        output_print_value(watcher->output, value);
    } else if (watcher->output == OUTPUT_NAME) {
        g_autofree char *label = unstructured_label(object);
        gboolean with_change = watcher->style.with_change;
        print_line("%s%s%s", with_change ? change : "", with_change ? " " : "", label);
    } else {
        if (!watcher->has_printed)
            rows_add_heading(watcher->table, unstructured_kind(object), watcher->style);
        watcher->style.change = change;
        rows_add(watcher->table, object, watcher->style);
    }
    watcher->has_printed = TRUE;
}

static void handle_deletion(Watcher *watcher, json_t *object)
{
    g_autofree char *key = unstructured_key(object);
    /* A plain table gets no row for an Event that has expired. */
    if (watcher->output > OUTPUT_WIDE || watcher->style.with_change ||
        unstructured_kind(object)->id != KIND_EVENT)
        print_change(watcher, "DELETED", object);
    json_object_del(watcher->known, key);
}

static void handle_update(Watcher *watcher, json_t *object)
{
    g_autofree char *key = unstructured_key(object);
    json_t *before = json_object_get(watcher->known, key);
    if (before && !text_equal(unstructured_uid(before), unstructured_uid(object))) {
        handle_deletion(watcher, before);
        before = NULL;
    }
    if (!before)
        print_change(watcher, "ADDED", object);
    else if (watcher->output <= OUTPUT_WIDE
                 ? !rows_are_equal(before, object, watcher->style)
                 : unstructured_version(before) != unstructured_version(object))
        print_change(watcher, "MODIFIED", object);
    json_object_set(watcher->known, key, object);
}

static void apply_listing(Watcher *watcher)
{
    g_autoptr(json_t) listing = g_steal_pointer(&watcher->listing);
    g_autoptr(json_t) gone = json_copy(watcher->known);
    size_t i;
    json_t *object;
    output_sort_events(listing);
    json_array_foreach (listing, i, object) {
        g_autofree char *key = unstructured_key(object);
        json_object_del(gone, key);
        handle_update(watcher, object);
    }
    const char *key;
    json_object_foreach (gone, key, object)
        handle_deletion(watcher, object);
}

static gboolean is_wanted(const Watcher *watcher, const json_t *object)
{
    size_t i;
    json_t *target;
    json_array_foreach (watcher->targets, i, target)
        if (!unstructured_name(target) ||
            text_equal(unstructured_name(target), unstructured_name(object)))
            return TRUE;
    return FALSE;
}

static gboolean on_event(const char *type, json_t *object, gpointer data)
{
    Watcher *watcher = data;
    gboolean is_bookmark = g_str_equal(type, "BOOKMARK");
    if (!is_bookmark && !is_wanted(watcher, object))
        return FALSE;
    if (is_bookmark)
        apply_listing(watcher);
    else if (watcher->listing)
        json_array_append(watcher->listing, object);
    else if (g_str_equal(type, "DELETED"))
        handle_deletion(watcher, object);
    else
        handle_update(watcher, object);
    table_flush(watcher->table, watcher->widths);
    return ferror(stdout);
}

static int keep_watching(Client *client, const char *url, Watcher *watcher, gint64 deadline_us)
{
    gboolean was_unreachable = FALSE;
    for (gint64 left_us; (left_us = deadline_us - g_get_monotonic_time()) > 0;) {
        g_autoptr(GError) error = NULL;
        client_set_timeout(client, MIN(left_us / 1000 + 1, G_MAXINT));
        watcher->listing = json_array();
        client_watch(client, url, on_event, watcher, &error);
        gboolean is_unreachable = watcher->listing != NULL;
        g_clear_pointer(&watcher->listing, json_release);
        if (!error)
            return EXIT_FAILURE;
        if (!client_can_retry_watch(error))
            return say_failure(error);
        /* A short --timeout can end the call before a healthy agent has answered. */
        if (g_get_monotonic_time() >= deadline_us)
            return is_unreachable && was_unreachable ? EXIT_FAILURE : EXIT_SUCCESS;
        if (is_unreachable && !was_unreachable)
            say("waiting: the agent does not answer");
        was_unreachable = is_unreachable;
        g_usleep((gulong)CLAMP(deadline_us - g_get_monotonic_time(), 0,
                               RECONNECT_DELAY_MS * G_TIME_SPAN_MILLISECOND));
    }
    return was_unreachable ? EXIT_FAILURE : EXIT_SUCCESS;
}

int watch_targets(const Options *options, const json_t *targets, Output output,
                  gboolean shows_changes)
{
    json_t *first = json_array_get(targets, 0), *target;
    size_t i;
    json_array_foreach (targets, i, target)
        if (unstructured_kind(first) != unstructured_kind(target) ||
            g_strcmp0(unstructured_namespace(first), unstructured_namespace(target)) != 0)
            return say_usage("-w takes one kind at a time, in one namespace or with -A");
    gint64 deadline_us = 0;
    if (!options_deadline(options, NO_TIME_LIMIT, &deadline_us))
        return EXIT_USAGE;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(Table) table = table_new();
    g_autoptr(TableWidths) widths = table_widths_new();
    g_autoptr(json_t) known = json_object();
    Watcher watcher = { targets,
                        output,
                        { output == OUTPUT_WIDE, options->all_namespaces,
                          .with_change = shows_changes, .is_watched = TRUE },
                        table,
                        widths,
                        known };
    g_autoptr(json_t) objects = json_array();
    client_set_timeout(client, CLAMP((deadline_us - g_get_monotonic_time()) / 1000,
                                     MIN_LIST_TIMEOUT_MS, CLIENT_TIMEOUT_MS));
    if (!targets_fetch(client, options, targets, objects) || !first)
        return EXIT_FAILURE;
    if (!json_array_size(objects) && output <= OUTPUT_WIDE)
        say("Nothing found yet.");
    watcher.listing = json_incref(objects);
    apply_listing(&watcher);
    table_flush(table, widths);

    const Kind *kind = unstructured_kind(first);
    g_autofree char *path =
        kind_path(kind, kind_find_version(kind, json_text_at(first, "apiVersion")),
                  unstructured_namespace(first), NULL);
    g_autofree char *query = target_query(options, first);
    g_autofree char *url = g_strconcat(path, query, "&watch=true&sendInitialEvents=true", NULL);
    return keep_watching(client, url, &watcher, deadline_us);
}
