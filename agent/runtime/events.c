#include "agent/runtime/events.h"

#include "agent/runtime/journal.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/redaction.h"

static json_t *new_event(const json_t *object, const char *namespace, const char *name,
                         const char *now)
{
    g_autofree char *uid = g_uuid_string_random();
    json_t *event = object_new(KIND_EVENT, namespace, name);
    json_put_text(event, "metadata.uid", uid);
    json_put_text(event, "metadata.creationTimestamp", now);
    json_put(event, "metadata.generation", json_integer(1));
    object_set_owner(event, object);
    json_put(event, "involvedObject",
             json_pack("{s:O, s:O, s:s*, s:s, s:s}", "apiVersion", json_at(object, "apiVersion"),
                       "kind", json_at(object, "kind"), "namespace", object_namespace(object),
                       "name", object_name(object), "uid", object_uid(object)));
    json_put_text(event, "source.component", "dvpnode");
    json_put_text(event, "firstTimestamp", now);
    return event;
}

static char *event_name(const json_t *object, const char *reason)
{
    g_autofree char *subject = g_strconcat(object_uid(object), reason, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, subject, -1);
    const char *name = object_name(object);
    return g_strdup_printf("%s.%.16s", strlen(name) <= 200 ? name : "event", hash);
}

void events_record(Agent *agent, const json_t *object, gboolean warning, const char *reason,
                   const char *message)
{
    const char *namespace = object_namespace(object) ? object_namespace(object) : DEFAULT_NAMESPACE;
    g_autofree char *name = event_name(object, reason);
    g_autofree char *now = clock_format(clock_now_s());
    json_t *stored = store_find(agent->store, KIND_EVENT, namespace, name);
    g_autoptr(json_t) event =
        stored ? json_deep_copy(stored) : new_event(object, namespace, name, now);
    json_put_text(event, "type", warning ? "Warning" : "Normal");
    json_put_text(event, "reason", reason);
    g_autofree char *redacted = redact_urls(message);
    json_put_text(event, "message", redacted);
    json_put_text(event, "lastTimestamp", now);
    json_put(event, "count", json_integer(MIN(json_integer_at(event, "count"), G_MAXINT - 1) + 1));
    store_put(agent->store, event);
    journal_log_object(object, warning, reason, redacted);
}

void events_record_summary(Agent *agent, const json_t *object)
{
    json_t *summary = json_at(object, "status.summary");
    /* A tip means that the user has to act, except in these normal phases. */
    static const char *const normal_phases[] = { "Running", "Stopped", "Scaling",
                                                 "Rolling", "Paused",  NULL };
    gboolean warning = json_at(summary, "tip") &&
                       text_index(normal_phases, json_text_at(object, "status.phase")) < 0;
    if (summary)
        events_record(agent, object, warning, json_text_at(summary, "state"),
                      json_text_at(summary, "message"));
}
