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

static void link_record(const json_t *record, Links *links)
{
    Step step = record_step(record);
    const char *operation = json_text_at(record, "status.operation"), *key;
    links_add(links, LINK_HOLDS,
              object_key_for(KIND_PEER, NULL, json_text_at(record, "spec.peer")));
    if (step == STEP_RECEIVING)
        links_add(links, LINK_HOLDS, g_strdup(INCOMING_TURN));
    if (operation && !json_at(record, "status.ended")) {
        links_add(links, LINK_HOLDS, g_strdup(operation));
        /* One that is stuck must not keep all others waiting. */
        if (!json_at(record, "status.summary.tip"))
            links_add(links, LINK_HOLDS, g_strdup(OUTGOING_TURN));
    }

    json_t *uid;
    json_object_foreach (json_at(record, "status.parts"), key, uid) {
        if (custody_holds_parts(step))
            links_add(links, LINK_HOLDS, record_part_target(key));
        if (custody_holds_parts(step) || custody_drops_parts(step))
            links_add(links, LINK_FOLLOWS, g_strdup(key));
    }
}

static void report(Pass *pass)
{
    static const char *const doings[STEP_COUNT] = {
        [STEP_SETTLED] = "all is settled with",
        [STEP_SENDING] = "the machine is being sent to",
        [STEP_HANDING_OVER] = "the machine is being handed over to",
        [STEP_LEAVING] = "QEMU is being ended, since the machine is on",
        [STEP_REMOVING] = "its objects and files are being removed, since the machine is on",
        [STEP_CLOSING] = "the machine has left, and the last word is being sent to",
        [STEP_RESUMING] = "the machine goes on here, and does not move to",
        [STEP_RESETTING] = "the machine is being powered off, since it may have run on the fenced",
        [STEP_RECALLING] = "the machine stays, and that is being told to",
        [STEP_RECEIVING] = "the machine is arriving from",
        [STEP_STARTING] = "the machine is being taken over from",
        [STEP_ARRIVED] = "the machine has arrived, and the last word is awaited from",
        [STEP_DISCARDING] = "QEMU is being ended, since the machine stays on",
        [STEP_CLEARING] = "what has arrived is being removed, since the machine stays on",
    };
    Step step = record_present_step(pass);
    const char *peer = json_text_at(pass->object, "spec.peer"), *cause = pass->task->backoff.cause;
    g_autofree char *way_out = g_strdup_printf(
        "It goes on once %s answers. If that host is off for good: dvpnode peer fence %s", peer,
        peer);
    if (step == STEP_HANDING_OVER && (cause || !pass->task->memory))
        status_report(pass->status, "InProgress", OWNER_UNKNOWN, way_out,
                      "%s may have taken the machine, so it must not run here%s%s", peer,
                      cause ? ": " : "", cause ? cause : "");
    else if (cause)
        status_report(pass->status, "InProgress", "StepFailed",
                      step == STEP_CLOSING ? way_out : "It is tried again.", "%s %s: %s",
                      doings[step], peer, cause);
    else
        status_report(pass->status, "InProgress", custody_step_name(step), NULL, "%s %s",
                      doings[step], peer);
}

static void reconcile_record(Pass *pass)
{
    (record_is_outgoing(pass->object) ? record_advance_source : record_advance_target)(pass);
    report(pass);
    json_t *stored = json_at(pass->object, "status");
    if (!json_same_at(stored, pass->status, "summary"))
        record_wake_parts(pass);
    const char *operation = json_text_at(pass->status, "operation");
    if (operation && !json_same(stored, pass->status))
        engine_wake(pass->agent->engine, operation);

    if (record_present_step(pass) == STEP_SETTLED &&
        !relations_is_taken(pass->agent->relations, pass->task->key, NULL))
        store_remove(pass->agent->store, pass->object);
}

const Reconciler migration_reconciler = { .link = link_record, .reconcile = reconcile_record };
