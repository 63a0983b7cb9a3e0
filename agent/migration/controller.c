#include "agent/migration/controller.h"

#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/migration.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/source/reconcile.h"
#include "agent/migration/target/reconcile.h"
#include "base/clock.h"

static void link_migration(const json_t *migration, Links *links)
{
    MigrationState state = migration_state(migration);
    const char *operation = json_text_at(migration, "status.operation"), *key;
    links_add(links, LINK_HOLDS,
              object_key_for(KIND_PEER, NULL, json_text_at(migration, "spec.peer")));
    if (state == MIGRATION_RECEIVING)
        links_add(links, LINK_HOLDS, g_strdup(INCOMING_SLOTS_TARGET));
    if (operation && !json_at(migration, "status.ended")) {
        links_add(links, LINK_HOLDS, g_strdup(operation));
        /* A stuck migration gives up its slot, so that it does not block the others. */
        if (!json_at(migration, "status.summary.tip"))
            links_add(links, LINK_HOLDS, g_strdup(OUTGOING_SLOTS_TARGET));
    }

    json_t *uid;
    json_object_foreach (json_at(migration, "status.parts"), key, uid) {
        if (migration_state_locks_objects(state))
            links_add(links, LINK_HOLDS, lock_target(key));
        if (migration_state_locks_objects(state) || migration_state_deletes_objects(state))
            links_add(links, LINK_FOLLOWS, g_strdup(key));
    }
}

static void report_summary(ReconcileContext *ctx)
{
    static const char *const descriptions[MIGRATION_STATE_COUNT] = {
        [MIGRATION_SETTLED] = "the migration is settled with",
        [MIGRATION_SENDING] = "the VM is being sent to",
        [MIGRATION_SWITCHOVER] = "the VM is being switched over to",
        [MIGRATION_LEAVING] = "QEMU is being stopped, since the VM is on",
        [MIGRATION_REMOVING] = "the VM's objects and files are being removed, since it is on",
        [MIGRATION_CLOSING] = "the VM has left, and the final confirmation is being sent to",
        [MIGRATION_RESUMING] = "the VM keeps running here, and does not move to",
        [MIGRATION_RESETTING] =
            "the VM is being powered off, since it may have run on the fenced peer",
        [MIGRATION_ABORTING] = "the VM stays here, and an abort is being sent to",
        [MIGRATION_RECEIVING] = "the VM is arriving from",
        [MIGRATION_STARTING] = "the VM is being taken over from",
        [MIGRATION_ARRIVED] = "the VM has arrived, and the final confirmation is awaited from",
        [MIGRATION_DISCARDING] = "QEMU is being stopped, since the VM stays on",
        [MIGRATION_CLEARING] = "the received data is being removed, since the VM stays on",
    };
    MigrationState state = migration_current_state(ctx);
    const char *peer = json_text_at(ctx->object, "spec.peer"), *cause = ctx->task->backoff.cause;
    g_autofree char *fence_tip = g_strdup_printf(
        "It continues once %s answers. If that host is off for good: dvpnode peer fence %s", peer,
        peer);
    if (state == MIGRATION_SWITCHOVER && (cause || !ctx->task->cache))
        status_report(ctx->status, "InProgress", OWNER_UNKNOWN, fence_tip,
                      "%s may have taken the VM, so it must not run here%s%s", peer,
                      cause ? ": " : "", cause ? cause : "");
    else if (cause)
        status_report(ctx->status, "InProgress", "StepFailed",
                      state == MIGRATION_CLOSING ? fence_tip : "It is tried again.", "%s %s: %s",
                      descriptions[state], peer, cause);
    else
        status_report(ctx->status, "InProgress", migration_state_name(state), NULL, "%s %s",
                      descriptions[state], peer);
}

static void reconcile_migration(ReconcileContext *ctx)
{
    (migration_is_outgoing(ctx->object) ? migration_advance_outgoing
                                        : migration_advance_incoming)(ctx);
    report_summary(ctx);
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

const Reconciler migration_reconciler = { .link = link_migration,
                                          .reconcile = reconcile_migration };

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
