/* Builds the report on one object, and finds the root cause of its problem. */
#include "cli/inspect/inspect.h"
#include "cli/inspect/logs.h"
#include "cli/inspect/redact.h"
#include "cli/inspect/verdict.h"

enum {
    MAX_EVENTS = 8,
    SERIAL_LINES = 10,
    QEMU_LINES = 5,
};

static gboolean is_link_of(const json_t *link, const json_t *object)
{
    return json_same_at(link, object, "kind") && json_text_is(link, "name", object_name(object)) &&
           g_strcmp0(json_text_at(link, "namespace"), object_namespace(object)) == 0;
}

/* Returns whether the message of `link` names `other`, or repeats its message, as the agent does
 * for an object that is waiting on another. Being unhealthy is not enough: a broken image is not
 * the cause for a VM whose disk was created from it long ago. */
static gboolean blames(const json_t *link, const json_t *other)
{
    const char *message = json_text_at(link, "message"), *cause = json_text_at(other, "message");
    if (!message || !cause || json_text_is(other, "health", HEALTH_GOOD))
        return FALSE;
    g_autofree char *label = object_kind(other)
                                 ? kind_label(object_kind(other), json_text_at(other, "name"))
                                 : g_strdup(json_text_at(other, "name"));
    g_autofree char *escaped = g_regex_escape_string(label, -1);
    g_autofree char *pattern = g_strconcat(escaped, "(?![-a-z0-9]|\\.[a-z0-9])", NULL);
    return g_regex_match_simple(pattern, message, 0, 0) ||
           (json_text_is(link, "kind", "DVPInstance") && g_str_has_suffix(message, cause));
}

/* A class is Ready even if its image or storage is broken, but none of its instances would be.
 * Namespaced links are skipped, since they depend on the instance's namespace. */
static const json_t *find_broken_link(const json_t *chain)
{
    size_t i;
    json_t *link;
    json_array_foreach (chain, i, link)
        if (json_text_is(link, "health", HEALTH_BAD) && !json_at(link, "namespace"))
            return link;
    return NULL;
}

static const json_t *find_cause(const json_t *chain, const json_t *object)
{
    const json_t *cause = NULL;
    size_t i;
    json_t *link;
    json_array_foreach (chain, i, link)
        if (!cause && is_link_of(link, object))
            cause = link;
    if (json_text_is(cause, "health", HEALTH_GOOD))
        return object_kind(object)->id == KIND_INSTANCE_CLASS ? find_broken_link(chain) : NULL;
    /* An instance's class is the first link, above the instance. */
    if (object_kind(object)->id == KIND_INSTANCE && blames(cause, json_array_get(chain, 0)))
        cause = json_array_get(chain, 0);
    gboolean is_below = FALSE;
    json_array_foreach (chain, i, link) {
        if (is_below && !is_link_of(link, object) && blames(cause, link))
            cause = link;
        is_below |= link == cause;
    }
    return cause;
}

/* A halted group is itself the cause, since its tip explains how to recover. Otherwise an unhealthy
 * instance is more informative, and the group's status may not reflect it if the agent is down. */
static json_t *copy_group_cause(const Snapshot *snapshot, const json_t *chain, const json_t *group)
{
    const json_t *class = json_array_get(chain, 0), *group_link = json_array_get(chain, 1);
    if (json_text_is(group, "status.phase", "Halted"))
        return json_deep_copy(group_link);
    if (json_text_is(class, "health", HEALTH_BAD))
        return json_deep_copy(class);
    size_t i;
    json_t *link;
    json_array_foreach (chain, i, link) {
        if (object_kind(link) != &kinds[KIND_INSTANCE] || !json_text_is(link, "health", HEALTH_BAD))
            continue;
        const json_t *instance = inspect_snapshot_find(
            snapshot, KIND_INSTANCE, object_namespace(group), json_text_at(link, "name"));
        g_autoptr(json_t) instance_chain = inspect_chain(snapshot, instance);
        return json_deep_copy(find_cause(instance_chain, instance));
    }
    return json_text_is(group_link, "health", HEALTH_GOOD) ? NULL : json_deep_copy(group_link);
}

static int compare_versions(gconstpointer a, gconstpointer b)
{
    gint64 first = object_version(*(json_t *const *)a);
    gint64 second = object_version(*(json_t *const *)b);
    return (first > second) - (first < second);
}

static gboolean event_is_about_chain(const Snapshot *snapshot, const json_t *event,
                                     const json_t *chain)
{
    json_t *involved = json_at(event, "involvedObject"), *link;
    json_t *object = object_kind(involved)
                         ? inspect_snapshot_find(snapshot, object_kind(involved)->id,
                                                 json_text_at(involved, "namespace"),
                                                 json_text_at(involved, "name"))
                         : NULL;
    size_t i;
    json_array_foreach (object ? chain : NULL, i, link)
        if (is_link_of(link, object))
            return json_text_is(involved, "uid", object_uid(object));
    return FALSE;
}

/* An instance repeats the Events of its VM. */
static gboolean is_duplicate(const json_t *event, const json_t *listed)
{
    size_t i;
    json_t *other;
    json_array_foreach (listed, i, other)
        if (json_same_at(event, other, "reason") && json_same_at(event, other, "message") &&
            json_text_is(other, "name", json_text_at(event, "involvedObject.name")))
            return TRUE;
    return FALSE;
}

static json_t *list_events(const Snapshot *snapshot, const json_t *chain)
{
    g_autoptr(GPtrArray) events = inspect_snapshot_list(snapshot, KIND_EVENT);
    g_ptr_array_sort(events, compare_versions);
    json_t *listed = json_array();
    for (guint i = events->len; i-- > 0 && json_array_size(listed) < MAX_EVENTS;) {
        json_t *event = events->pdata[i];
        if (!event_is_about_chain(snapshot, event, chain) || is_duplicate(event, listed))
            continue;
        json_array_insert_new(
            listed, 0,
            json_pack("{s:O*, s:O*, s:O*, s:O, s:O, s:O*, s:O*}", "time",
                      json_at(event, "lastTimestamp"), "type", json_at(event, "type"), "reason",
                      json_at(event, "reason"), "kind", json_at(event, "involvedObject.kind"),
                      "name", json_at(event, "involvedObject.name"), "message",
                      json_at(event, "message"), "count", json_at(event, "count")));
    }
    return listed;
}

static json_t *describe_log(const Snapshot *snapshot, const GString *log, const GError *error,
                            unsigned count)
{
    json_t *described = json_object();
    g_autofree char *sanitized = log ? logs_sanitize(log->str, log->len) : g_strdup("");
    g_autofree char *safe = redact_log(sanitized, snapshot->objects);
    json_put(described, "lines", logs_last_lines(safe, count));
    json_put_text(described, "error", error ? error->message : NULL);
    return described;
}

static void add_logs(json_t *report, const Snapshot *snapshot, const json_t *vm)
{
    g_autoptr(GError) serial_error = NULL;
    g_autoptr(GError) qemu_error = NULL;
    g_autoptr(GString) serial = logs_read_serial(snapshot, vm, &serial_error);
    g_autoptr(GString) qemu = logs_read_qemu(vm, &qemu_error);
    json_put(report, "logs.serial", describe_log(snapshot, serial, serial_error, SERIAL_LINES));
    json_put(report, "logs.qemu", describe_log(snapshot, qemu, qemu_error, QEMU_LINES));
}

json_t *inspect_object_report(const Snapshot *snapshot, const json_t *object)
{
    json_t *chain = inspect_chain(snapshot, object);
    json_t *cause = object_kind(object)->id == KIND_INSTANCE_GROUP
                        ? copy_group_cause(snapshot, chain, object)
                        : json_deep_copy(find_cause(chain, object));
    json_object_del(cause, "depth");
    json_t *users = json_at(object, "status.usedBy");
    json_t *report = json_pack(
        "{s:s, s:s*, s:s, s:o?, s:o, s:o, s:o, s:o, s:o}", "kind", object_kind(object)->name,
        "namespace", object_namespace(object), "name", object_name(object), "cause", cause,
        "caveats", verdict_caveats(snapshot), "chain", chain, "usedBy",
        users ? json_deep_copy(users) : json_array(), "comparison",
        inspect_comparison(snapshot, object), "events", list_events(snapshot, chain));
    const json_t *vm = inspect_machine_of(snapshot, object);
    if (vm)
        add_logs(report, snapshot, vm);
    redact_texts(report, redact_urls);
    return report;
}
