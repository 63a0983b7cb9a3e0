/* Migration: one side's record of a handover, and what both sides do with it alike. */
#include "agent/migration/protocol/migration.h"

#include "agent/host/shutdown.h"
#include "agent/migration/protocol/peers.h"
#include "agent/runtime/admission.h"

Step record_step(const json_t *record)
{
    return custody_step_named(json_text_at(record, "status.step"));
}

Step record_present_step(const Pass *pass)
{
    return custody_step_named(json_text_at(pass->status, "step"));
}

gboolean record_is_outgoing(const json_t *record)
{
    return json_text_is(record, "spec.direction", "Outgoing");
}

json_t *record_peer(const Agent *agent, const json_t *record)
{
    return store_find(agent->store, KIND_PEER, NULL, json_text_at(record, "spec.peer"));
}

json_t *record_new(const Agent *agent, const char *id, CustodyEvent first, const json_t *peer,
                   const json_t *parts, const json_t *offer, GError **error)
{
    g_autoptr(json_t) record = object_new(KIND_MIGRATION, NULL, id), uids = json_object();
    size_t i;
    json_t *part;
    json_array_foreach (parts, i, part) {
        g_autofree char *key = object_key(part);
        json_object_set(uids, key, json_at(part, "metadata.uid"));
        if (object_kind(part)->id == KIND_VM)
            json_put(record, "spec",
                     json_pack("{s:s, s:s, s:s, s:s, s:s, s:b}", "direction",
                               first == ON_BEGIN ? "Outgoing" : "Incoming", "peer",
                               object_name(peer), "namespace", object_namespace(part),
                               "virtualMachineName", object_name(part), "virtualMachineUID",
                               object_uid(part), "live", json_is_true(json_at(offer, "live"))));
    }
    json_put(record, "spec.forced", json_boolean(json_is_true(json_at(offer, "forced"))));
    g_autoptr(Problems) problems = problems_new();
    if (!admit_create(agent, record, problems, error))
        return NULL;
    json_put_text(record, "status.step", custody_step_name(custody_next(STEP_SETTLED, first)));
    json_put(record, "status.parts", json_incref(uids));
    json_put(record, "status.sharedDisks", json_deep_copy(json_at(offer, "shared")));
    return g_steal_pointer(&record);
}

void record_advance(Pass *pass, CustodyEvent event)
{
    Step from = record_present_step(pass), to = custody_next(from, event);
    if (to == from)
        return;
    json_put_text(pass->status, "step", custody_step_name(to));
    if (pass->task)
        backoff_reset(&pass->task->backoff);
    if (custody_drops_parts(to))
        record_drop_parts(pass);
    else if (custody_holds_parts(from) && !custody_holds_parts(to))
        record_note_result(pass, to == STEP_ARRIVED ? "Succeeded" : "Failed");
    if (to == STEP_SETTLED)
        json_put(pass->status, "ended", json_true());
}

void record_fail(json_t *status, const char *state, const char *message, const json_t *obstacles)
{
    if (json_at(status, "failure"))
        return;
    json_put_text(status, "failure.state", state);
    json_put_text(status, "failure.message", message);
    json_put(status, "failure.obstacles", json_deep_copy(obstacles));
}

char *record_find_objection(const Pass *pass)
{
    const char *key;
    json_t *uid;
    json_object_foreach (json_at(pass->status, "parts"), key, uid) {
        json_t *part = store_get(pass->agent->store, key);
        g_autofree char *label = part ? object_label(part) : g_strdup("one of its objects");
        if (!json_same(json_at(part, "metadata.uid"), uid) || object_is_deleting(part))
            return g_strconcat(label, " is being deleted", NULL);
    }
    if (peers_is_fenced(record_peer(pass->agent, pass->object)))
        return g_strdup("the peer has been fenced");
    return shutdown_is_under_way(pass->agent) ? g_strdup("the host is shutting down") : NULL;
}
