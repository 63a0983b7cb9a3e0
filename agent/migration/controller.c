#include "agent/migration/controller.h"

#include "agent/controllers/vm/devices/devices.h"
#include "agent/migration/protocol/migration.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/source/reconcile.h"
#include "agent/migration/target/reconcile.h"
#include "base/clock.h"

static void link_migration(const Migration *migration, Links *links)
{
    const MigrationStatus *status = &migration->status;
    MigrationState state = migration_state(migration);
    links_add(links, LINK_HOLDS, object_key_for(KIND_PEER, NULL, migration->spec.peer));
    if (state == MIGRATION_STATE_RECEIVING)
        links_add(links, LINK_HOLDS, g_strdup(INCOMING_SLOTS_TARGET));
    if (status->operation && !status->ended) {
        links_add(links, LINK_HOLDS, g_strdup(status->operation));
        /* A stuck migration gives up its slot, so that it does not block the others. */
        if (!status->summary.tip)
            links_add(links, LINK_HOLDS, g_strdup(OUTGOING_SLOTS_TARGET));
    }

    list_foreach (part, &status->parts) {
        if (migration_state_locks_objects(state))
            links_add(links, LINK_HOLDS, lock_target(part->key));
        if (migration_state_locks_objects(state) || migration_state_deletes_objects(state))
            links_add(links, LINK_FOLLOWS, g_strdup(part->key));
    }
}

static void report_summary(ReconcileContext *ctx)
{
    static const char *const descriptions[MIGRATION_STATE_COUNT] = {
        [MIGRATION_STATE_SETTLED] = "the migration is settled with",
        [MIGRATION_STATE_SENDING] = "the VM is being sent to",
        [MIGRATION_STATE_HANDING_OVER] = "the VM is being switched over to",
        [MIGRATION_STATE_LEAVING] = "QEMU is being stopped, since the VM is on",
        [MIGRATION_STATE_REMOVING] = "the VM's objects and files are being removed, since it is on",
        [MIGRATION_STATE_CLOSING] = "the VM has left, and the final confirmation is being sent to",
        [MIGRATION_STATE_RESUMING] = "the VM keeps running here, and does not move to",
        [MIGRATION_STATE_RESETTING] =
            "the VM is being powered off, since it may have run on the fenced peer",
        [MIGRATION_STATE_RECALLING] = "the VM stays here, and an abort is being sent to",
        [MIGRATION_STATE_RECEIVING] = "the VM is arriving from",
        [MIGRATION_STATE_STARTING] = "the VM is being taken over from",
        [MIGRATION_STATE_ARRIVED] =
            "the VM has arrived, and the final confirmation is awaited from",
        [MIGRATION_STATE_DISCARDING] = "QEMU is being stopped, since the VM stays on",
        [MIGRATION_STATE_CLEARING] = "the received data is being removed, since the VM stays on",
    };
    MigrationState state = migration_state(ctx->migration);
    const char *peer = ctx->migration->spec.peer, *cause = ctx->task->backoff.cause;
    g_autofree char *fence_tip = g_strdup_printf(
        "It continues once %s answers. If that host is off for good: dvpnode peer fence %s", peer,
        peer);
    if (state == MIGRATION_STATE_HANDING_OVER && (cause || !ctx->task->cache))
        status_report(ctx->object, REASON_OWNER_UNKNOWN, fence_tip,
                      "%s may have taken the VM, so it must not run here%s%s", peer,
                      cause ? ": " : "", cause ? cause : "");
    else if (cause)
        status_report(ctx->object, REASON_STEP_FAILED,
                      state == MIGRATION_STATE_CLOSING ? fence_tip : "It is tried again.",
                      "%s %s: %s", descriptions[state], peer, cause);
    else
        status_report(ctx->object, reason_parse(migration_state_name(state)), NULL, "%s %s",
                      descriptions[state], peer);
}

static void reconcile_migration(ReconcileContext *ctx)
{
    (migration_is_outgoing(ctx->migration) ? migration_advance_outgoing
                                           : migration_advance_incoming)(ctx);
    report_summary(ctx);
    if (!typed_equal(&ctx->stored->status.summary, &ctx->object->status.summary))
        migration_enqueue_objects(ctx);
    const char *operation = ctx->migration->status.operation;
    if (operation && !object_same_status(ctx->stored, ctx->object))
        work_queue_add(ctx->runtime->queue, operation);

    if (migration_state(ctx->migration) == MIGRATION_STATE_SETTLED &&
        !relations_is_taken(ctx->runtime->relations, ctx->task->key, NULL))
        store_remove(ctx->runtime->store, ctx->stored);
}

const Reconciler migration_reconciler = { .link = link_migration,
                                          .reconcile = reconcile_migration };

void migration_report_machine(ReconcileContext *ctx)
{
    condition_remove(ctx->object, "Migrating");
    if (!ctx->peering->identity) {
        condition_remove(ctx->object, "Migratable");
        return;
    }
    g_auto(MigrationBlockerList) blockers = { 0 };
    if (ctx->vm->spec.live_migration_policy == LIVE_MIGRATION_POLICY_NEVER)
        blockers_add(&blockers, "PolicyForbids", "its liveMigrationPolicy is Never");
    devices_check_outgoing(ctx->vm, &blockers);
    const MigrationBlocker *first = blockers.items;
    if (first)
        condition_set(ctx->vm, "Migratable", FALSE, first->reason, first->message);
    else
        condition_set(ctx->vm, "Migratable", TRUE, "Migratable", NULL);
}

void migration_report_host(ReconcileContext *ctx)
{
    const Identity *identity = ctx->peering->identity;
    HostPeering *peering = &ctx->host_object->status.peering;
    if (!identity) {
        typed_clear(peering);
        return;
    }
    text_set(&peering->address, ctx->runtime->config->migration.listen);
    text_set(&peering->fingerprint, identity->certificate.fingerprint);
    text_take(&peering->expires_at, clock_format(identity->certificate.valid_until_s));
}
