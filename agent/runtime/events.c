#include "agent/runtime/events.h"

#include "agent/runtime/journal.h"
#include "base/clock.h"
#include "model/redaction.h"

static Event *new_event(const Object *object, const char *namespace, const char *name,
                        const char *now)
{
    Event *event = as_event(object_new(KIND_EVENT, namespace, name));
    text_take(&event->metadata.uid, g_uuid_string_random());
    text_set(&event->metadata.creation_timestamp, now);
    event->metadata.generation = 1;
    object_set_owner(event, object);
    typed_set(&event->involved_object, &(InvolvedObject){ .api_version = object->api_version,
                                                          .kind = object->kind->name,
                                                          .namespace = object_namespace(object),
                                                          .name = object_name(object),
                                                          .uid = object_uid(object) });
    text_set(&event->source.component, "dvpnode");
    text_set(&event->first_timestamp, now);
    return event;
}

static char *event_name(const Object *object, const char *reason)
{
    g_autofree char *subject = g_strconcat(object_uid(object), reason, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, subject, -1);
    const char *name = object_name(object);
    return g_strdup_printf("%s.%.16s", strlen(name) <= 200 ? name : "event", hash);
}

void events_record(Runtime *runtime, AnyObject any, gboolean warning, const char *reason,
                   const char *message)
{
    const char *namespace = object_namespace(any) ? object_namespace(any) : DEFAULT_NAMESPACE;
    g_autofree char *name = event_name(any.object, reason);
    g_autofree char *now = clock_format(clock_now_s());
    const Object *stored = store_find(runtime->store, KIND_EVENT, namespace, name);
    g_autoptr(Event) event =
        stored ? as_event(object_copy(stored)) : new_event(any.object, namespace, name, now);
    event->type = warning ? EVENT_TYPE_WARNING : EVENT_TYPE_NORMAL;
    text_set(&event->reason, reason);
    text_take(&event->message, redact_urls(message));
    text_set(&event->last_timestamp, now);
    event->count = MIN(event->count, G_MAXINT - 1) + 1;
    store_put(runtime->store, event);
    journal_log_object(any, warning, reason, event->message);
}

void events_record_summary(Runtime *runtime, AnyObject any)
{
    const Summary *summary = &any.object->status.summary;
    Phase phase = any.object->status.phase;
    /* A tip means that the user has to act, except in these normal phases. */
    gboolean is_normal = phase == PHASE_RUNNING || phase == PHASE_STOPPED ||
                         phase == PHASE_SCALING || phase == PHASE_ROLLING || phase == PHASE_PAUSED;
    if (summary->state)
        events_record(runtime, any, summary->tip && !is_normal, reason_name(summary->state),
                      summary->message);
}
