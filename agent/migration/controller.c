#include "agent/migration/controller.h"

#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/migration.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/source/reconcile.h"
#include "agent/migration/target/reconcile.h"
#include "base/clock.h"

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

void migration_report_machine(Pass *pass)
{
    condition_remove(pass->status, "Migrating");
    if (!pass->agent->peering->identity) {
        condition_remove(pass->status, "Migratable");
        return;
    }
    g_autoptr(json_t) obstacles = json_array();
    if (json_text_is(pass->object, "spec.liveMigrationPolicy", "Never"))
        obstacles_add(obstacles, "PolicyForbids", "its liveMigrationPolicy is Never");
    offer_list_lasting_obstacles(pass->object, pass->status, obstacles);
    json_t *first = json_array_get(obstacles, 0);
    condition_set(pass->status, "Migratable", !first,
                  first ? json_text_at(first, "reason") : "Migratable",
                  json_text_at(first, "message"));
}

void migration_report_host(Pass *pass)
{
    const Identity *identity = pass->agent->peering->identity;
    if (!identity) {
        json_put(pass->status, "peering", NULL);
        return;
    }
    g_autofree char *expires = clock_format(identity->certificate.valid_until_s);
    json_put(pass->status, "peering",
             json_pack("{s:s, s:s, s:s*}", "address", pass->agent->config->migration.listen,
                       "fingerprint", identity->certificate.fingerprint, "expiresAt", expires));
}
