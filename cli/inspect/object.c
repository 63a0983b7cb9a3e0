/* Builds the report on one object, and finds the root cause of its problem. */
#include "base/text.h"
#include "cli/inspect/inspect.h"
#include "cli/inspect/logs.h"
#include "cli/inspect/redact.h"
#include "cli/inspect/verdict.h"

enum {
    MAX_EVENTS = 8,
    SERIAL_LINES = 10,
    QEMU_LINES = 5,
};

static gboolean is_link_of(const Verdict *link, const Object *object)
{
    return text_equal(link->kind, object->kind->name) &&
           text_equal(link->name, object_name(object)) &&
           text_equal(link->namespace, object_namespace(object));
}

static const Verdict *find_link(const VerdictList *chain, const Object *object)
{
    list_foreach (link, chain)
        if (is_link_of(link, object))
            return link;
    return NULL;
}

/* Returns whether the message of `link` names `other`, or repeats its message, as the agent does
 * for an object that is waiting on another. Being unhealthy is not enough: a broken image is not
 * the cause for a VM whose disk was created from it long ago. */
static gboolean blames(const Verdict *link, const Verdict *other)
{
    if (!link->message || !other->message || other->health == HEALTH_GOOD)
        return FALSE;
    const Kind *kind = kind_by_name(other->kind);
    g_autofree char *label = kind ? kind_label(kind, other->name) : g_strdup(other->name);
    g_autofree char *escaped = g_regex_escape_string(label, -1);
    g_autofree char *pattern = g_strconcat(escaped, "(?![-a-z0-9]|\\.[a-z0-9])", NULL);
    return g_regex_match_simple(pattern, link->message, 0, 0) ||
           (text_equal(link->kind, kinds[KIND_INSTANCE].name) &&
            g_str_has_suffix(link->message, other->message));
}

/* A class is Ready even if its image or storage is broken, but none of its instances would be.
 * Namespaced links are skipped, since they depend on the instance's namespace. */
static const Verdict *find_broken_link(const VerdictList *chain)
{
    list_foreach (link, chain)
        if (link->health == HEALTH_BAD && !link->namespace)
            return link;
    return NULL;
}

static const Verdict *find_cause(const VerdictList *chain, const Object *object)
{
    const Verdict *cause = find_link(chain, object);
    if (!cause || cause->health == HEALTH_GOOD)
        return object->kind->id == KIND_INSTANCE_CLASS ? find_broken_link(chain) : NULL;
    /* An instance's class is the first link, above the instance. */
    if (object->kind->id == KIND_INSTANCE && blames(cause, &chain->items[0]))
        cause = &chain->items[0];
    list_foreach (link, chain)
        if (link > cause && !is_link_of(link, object) && blames(cause, link))
            cause = link;
    return cause;
}

/* A halted group is itself the cause, since its tip explains how to recover. Otherwise an unhealthy
 * instance is more informative, and the group's status may not reflect it if the agent is down. */
static Verdict *copy_group_cause(const Snapshot *snapshot, const VerdictList *chain,
                                 const Object *group)
{
    const Verdict *class = &chain->items[0], *group_link = &chain->items[1];
    if (group->status.phase == PHASE_HALTED)
        return typed_dup(group_link);
    if (class->health == HEALTH_BAD)
        return typed_dup(class);
    list_foreach (link, chain) {
        if (!text_equal(link->kind, kinds[KIND_INSTANCE].name) || link->health != HEALTH_BAD)
            continue;
        const Object *instance = inspect_snapshot_find(snapshot, &kinds[KIND_INSTANCE],
                                                       object_namespace(group), link->name);
        g_autoptr(VerdictList) instance_chain = inspect_chain(snapshot, instance);
        return typed_dup(find_cause(instance_chain, instance));
    }
    return group_link->health == HEALTH_GOOD ? NULL : typed_dup(group_link);
}

static int compare_versions(gconstpointer a, gconstpointer b)
{
    gint64 first = object_version(*(Object *const *)a);
    gint64 second = object_version(*(Object *const *)b);
    return (first > second) - (first < second);
}

static gboolean event_is_about_chain(const Snapshot *snapshot, const Event *event,
                                     const VerdictList *chain)
{
    const InvolvedObject *involved = &event->involved_object;
    const Object *object = inspect_snapshot_find(snapshot, kind_by_name(involved->kind),
                                                 involved->namespace, involved->name);
    return object && find_link(chain, object) && text_equal(involved->uid, object_uid(object));
}

/* An instance repeats the Events of its VM. */
static gboolean is_duplicate(const Event *event, const GPtrArray *listed)
{
    for (guint i = 0; i < listed->len; i++) {
        const Event *other = listed->pdata[i];
        if (text_equal(event->reason, other->reason) &&
            text_equal(event->message, other->message) &&
            text_equal(event->involved_object.name, other->involved_object.name))
            return TRUE;
    }
    return FALSE;
}

static void add_events(ObjectReport *report, const Snapshot *snapshot)
{
    g_autoptr(GPtrArray) events = inspect_snapshot_list(snapshot, KIND_EVENT);
    g_ptr_array_sort(events, compare_versions);
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (guint i = events->len; i-- > 0 && listed->len < MAX_EVENTS;)
        if (event_is_about_chain(snapshot, events->pdata[i], &report->chain) &&
            !is_duplicate(events->pdata[i], listed))
            g_ptr_array_insert(listed, 0, events->pdata[i]);
    for (guint i = 0; i < listed->len; i++) {
        const Event *event = listed->pdata[i];
        const ReportedEvent reported = {
            .time = event->last_timestamp,
            .type = event->type,
            .reason = event->reason,
            .kind = event->involved_object.kind,
            .name = event->involved_object.name,
            .message = event->message,
            .count = event->count,
        };
        list_append(&report->events, &reported);
    }
}

static void describe_log(ReportedLog *described, const Snapshot *snapshot, const GString *log,
                         const GError *error, unsigned count)
{
    g_autofree char *sanitized = log ? logs_sanitize(log->str, log->len) : g_strdup("");
    g_autofree char *safe = redact_log(sanitized, snapshot->objects);
    g_autoptr(TextList) lines = logs_last_lines(safe, count);
    typed_set(described, &(ReportedLog){ .lines = *lines,
                                         .has_lines = TRUE,
                                         .error = error ? error->message : NULL });
}

static void add_logs(ReportedLogs *logs, const Snapshot *snapshot, const Vm *vm)
{
    g_autoptr(GError) serial_error = NULL;
    g_autoptr(GError) qemu_error = NULL;
    g_autoptr(GString) serial = logs_read_serial(snapshot, vm, &serial_error);
    g_autoptr(GString) qemu = logs_read_qemu(vm, &qemu_error);
    describe_log(&logs->serial, snapshot, serial, serial_error, SERIAL_LINES);
    describe_log(&logs->qemu, snapshot, qemu, qemu_error, QEMU_LINES);
}

ObjectReport *inspect_object_report(const Snapshot *snapshot, AnyObject any)
{
    const Object *object = any.object;
    g_autoptr(VerdictList) chain = inspect_chain(snapshot, object);
    g_autoptr(Verdict) cause = object->kind->id == KIND_INSTANCE_GROUP
                                   ? copy_group_cause(snapshot, chain, object)
                                   : typed_dup(find_cause(chain, object));
    g_autoptr(ComparisonRowList) comparison = inspect_comparison(snapshot, object);
    ObjectReport *report = typed_dup(&(ObjectReport){
        .kind = object->kind->name,
        .namespace = object_namespace(object),
        .name = object_name(object),
        .cause = *OR_EMPTY(cause),
        .chain = *chain,
        .used_by = object->status.used_by,
        .comparison = *comparison,
    });
    optional_clear(&report->cause, depth);
    verdict_add_caveats(&report->caveats, snapshot);
    add_events(report, snapshot);
    const Vm *vm = inspect_machine_of(snapshot, object);
    if (vm)
        add_logs(&report->logs, snapshot, vm);
    redact_report(report);
    return report;
}
