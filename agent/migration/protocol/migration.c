#include "agent/migration/protocol/migration.h"

#include "agent/host/shutdown.h"
#include "agent/migration/protocol/peers.h"
#include "agent/runtime/admission.h"
#include "base/text.h"

MigrationState migration_state(const Migration *migration)
{
    return migration && migration->status.step ? migration->status.step : MIGRATION_STATE_SETTLED;
}

gboolean migration_is_outgoing(const Migration *migration)
{
    return migration->spec.direction == MIGRATION_DIRECTION_OUTGOING;
}

const Peer *migration_peer(const Runtime *runtime, const Migration *migration)
{
    return as_peer(store_find(runtime->store, KIND_PEER, NULL, migration->spec.peer));
}

Migration *migration_new(const Runtime *runtime, const char *id, MigrationEvent first_event,
                         const Peer *peer, const GPtrArray *objects, const PeerOffer *offer,
                         GError **error)
{
    const Object *vm = NULL;
    for (guint i = 0; i < objects->len; i++)
        if (((const Object *)objects->pdata[i])->kind->id == KIND_VM)
            vm = objects->pdata[i];
    MigrationSpec spec = {
        .direction =
            first_event == ON_BEGIN ? MIGRATION_DIRECTION_OUTGOING : MIGRATION_DIRECTION_INCOMING,
        .peer = object_name(peer),
        .namespace = object_namespace(vm),
        .virtual_machine_name = object_name(vm),
        .virtual_machine_uid = object_uid(vm),
        .live = offer->live,
        .forced = offer->forced,
    };
    g_autoptr(Migration) migration = as_migration(object_new(KIND_MIGRATION, NULL, id));
    typed_set(&migration->spec, &spec);
    g_autoptr(Problems) problems = problems_new();
    if (!admit_create(runtime, migration, problems, error))
        return NULL;
    MigrationStatus *status = &migration->status;
    status->step = migration_fsm_next(MIGRATION_STATE_SETTLED, first_event);
    migration_record_uids(&status->parts, objects);
    typed_set(&status->shared_disks, &offer->shared);
    status->has_shared_disks = offer->has_shared;
    return g_steal_pointer(&migration);
}

void migration_advance(ReconcileContext *ctx, MigrationEvent event)
{
    MigrationState from = migration_state(ctx->migration), to = migration_fsm_next(from, event);
    if (to == from)
        return;
    ctx->migration->status.step = to;
    if (ctx->task)
        backoff_reset(&ctx->task->backoff);
    if (migration_state_deletes_objects(to))
        migration_delete_objects(ctx);
    else if (migration_state_locks_objects(from) && !migration_state_locks_objects(to))
        migration_record_result(ctx, to == MIGRATION_STATE_ARRIVED ? MIGRATION_OUTCOME_SUCCEEDED
                                                                   : MIGRATION_OUTCOME_FAILED);
    if (to == MIGRATION_STATE_SETTLED)
        ctx->migration->status.ended = TRUE;
}

void migration_fail(Migration *migration, Reason reason, const char *message,
                    const MigrationBlockerList *blockers)
{
    MigrationFailure *failure = &migration->status.failure;
    if (typed_is_set(failure))
        return;
    failure->state = reason;
    text_set(&failure->message, message);
    typed_set(&failure->obstacles, blockers);
}

char *migration_find_blocker(const ReconcileContext *ctx)
{
    list_foreach (part, &ctx->migration->status.parts) {
        const Object *object = store_get(ctx->runtime->store, part->key);
        g_autofree char *label = object ? object_label(object) : g_strdup("one of its objects");
        if (!text_equal(object_uid(object), part->value) || object_is_deleting(object))
            return g_strconcat(label, " is being deleted", NULL);
    }
    if (peers_is_fenced(migration_peer(ctx->runtime, ctx->migration)))
        return g_strdup("the peer has been fenced");
    return shutdown_is_in_progress(ctx->host) ? g_strdup("the host is shutting down") : NULL;
}
