#include "agent/migration/controller.h"

#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/migration.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/source/reconcile.h"
#include "agent/migration/target/reconcile.h"
#include "base/clock.h"

static void link_record(const json_t *migration, Links *links)
{
    MigrationState step = migration_state(migration);
    const char *operation = json_text_at(migration, "status.operation"), *key;
    links_add(links, LINK_HOLDS,
              object_key_for(KIND_PEER, NULL, json_text_at(migration, "spec.peer")));
    if (step == MIGRATION_RECEIVING)
        links_add(links, LINK_HOLDS, g_strdup(INCOMING_SLOTS_TARGET));
    if (operation && !json_at(migration, "status.ended")) {
        links_add(links, LINK_HOLDS, g_strdup(operation));
        /* One that is stuck must not keep all others waiting. */
        if (!json_at(migration, "status.summary.tip"))
            links_add(links, LINK_HOLDS, g_strdup(OUTGOING_SLOTS_TARGET));
    }

    json_t *uid;
    json_object_foreach (json_at(migration, "status.parts"), key, uid) {
        if (migration_state_locks_objects(step))
            links_add(links, LINK_HOLDS, lock_target(key));
        if (migration_state_locks_objects(step) || migration_state_deletes_objects(step))
            links_add(links, LINK_FOLLOWS, g_strdup(key));
    }
}

static void report(ReconcileContext *ctx)
{
    static const char *const doings[MIGRATION_STATE_COUNT] = {
        [MIGRATION_SETTLED] = "all is settled with",
        [MIGRATION_SENDING] = "the machine is being sent to",
        [MIGRATION_HANDING_OVER] = "the machine is being handed over to",
        [MIGRATION_LEAVING] = "QEMU is being ended, since the machine is on",
        [MIGRATION_REMOVING] = "its objects and files are being removed, since the machine is on",
        [MIGRATION_CLOSING] = "the machine has left, and the last word is being sent to",
        [MIGRATION_RESUMING] = "the machine goes on here, and does not move to",
        [MIGRATION_RESETTING] =
            "the machine is being powered off, since it may have run on the fenced",
        [MIGRATION_RECALLING] = "the machine stays, and that is being told to",
        [MIGRATION_RECEIVING] = "the machine is arriving from",
        [MIGRATION_STARTING] = "the machine is being taken over from",
        [MIGRATION_ARRIVED] = "the machine has arrived, and the last word is awaited from",
        [MIGRATION_DISCARDING] = "QEMU is being ended, since the machine stays on",
        [MIGRATION_CLEARING] = "what has arrived is being removed, since the machine stays on",
    };
    MigrationState step = migration_current_state(ctx);
    const char *peer = json_text_at(ctx->object, "spec.peer"), *cause = ctx->task->backoff.cause;
    g_autofree char *way_out = g_strdup_printf(
        "It goes on once %s answers. If that host is off for good: dvpnode peer fence %s", peer,
        peer);
    if (step == MIGRATION_HANDING_OVER && (cause || !ctx->task->cache))
        status_report(ctx->status, "InProgress", OWNER_UNKNOWN, way_out,
                      "%s may have taken the machine, so it must not run here%s%s", peer,
                      cause ? ": " : "", cause ? cause : "");
    else if (cause)
        status_report(ctx->status, "InProgress", "StepFailed",
                      step == MIGRATION_CLOSING ? way_out : "It is tried again.", "%s %s: %s",
                      doings[step], peer, cause);
    else
        status_report(ctx->status, "InProgress", migration_state_name(step), NULL, "%s %s",
                      doings[step], peer);
}

static void reconcile_record(ReconcileContext *ctx)
{
    (migration_is_outgoing(ctx->object) ? migration_advance_source : migration_advance_target)(ctx);
    report(ctx);
    json_t *stored = json_at(ctx->object, "status");
    if (!json_same_at(stored, ctx->status, "summary"))
        migration_enqueue_objects(ctx);
    const char *operation = json_text_at(ctx->status, "operation");
    if (operation && !json_same(stored, ctx->status))
        work_queue_add(ctx->agent->queue, operation);

    if (migration_current_state(ctx) == MIGRATION_SETTLED &&
        !relations_is_taken(ctx->agent->relations, ctx->task->key, NULL))
        store_remove(ctx->agent->store, ctx->object);
}

const Reconciler migration_reconciler = { .link = link_record, .reconcile = reconcile_record };

void migration_report_machine(ReconcileContext *ctx)
{
    condition_remove(ctx->status, "Migrating");
    if (!ctx->agent->peering->identity) {
        condition_remove(ctx->status, "Migratable");
        return;
    }
    g_autoptr(json_t) blockers = json_array();
    if (json_text_is(ctx->object, "spec.liveMigrationPolicy", "Never"))
        blockers_add(blockers, "PolicyForbids", "its liveMigrationPolicy is Never");
    offer_list_permanent_blockers(ctx->object, ctx->status, blockers);
    json_t *first = json_array_get(blockers, 0);
    condition_set(ctx->status, "Migratable", !first,
                  first ? json_text_at(first, "reason") : "Migratable",
                  json_text_at(first, "message"));
}

void migration_report_host(ReconcileContext *ctx)
{
    const Identity *identity = ctx->agent->peering->identity;
    if (!identity) {
        json_put(ctx->status, "peering", NULL);
        return;
    }
    g_autofree char *expires = clock_format(identity->certificate.valid_until_s);
    json_put(ctx->status, "peering",
             json_pack("{s:s, s:s, s:s*}", "address", ctx->agent->config->migration.listen,
                       "fingerprint", identity->certificate.fingerprint, "expiresAt", expires));
}
