#include "agent/migration/protocol/migration.h"

#include "agent/host/shutdown.h"
#include "agent/migration/protocol/peers.h"
#include "agent/runtime/admission.h"

MigrationState migration_state(const json_t *migration)
{
    return migration_state_parse(json_text_at(migration, "status.step"));
}

MigrationState migration_current_state(const ReconcileContext *ctx)
{
    return migration_state_parse(json_text_at(ctx->status, "step"));
}

gboolean migration_is_outgoing(const json_t *migration)
{
    return json_text_is(migration, "spec.direction", "Outgoing");
}

json_t *migration_peer(const Agent *agent, const json_t *migration)
{
    return store_find(agent->store, KIND_PEER, NULL, json_text_at(migration, "spec.peer"));
}

json_t *migration_new(const Agent *agent, const char *id, MigrationEvent first_event,
                      const json_t *peer, const json_t *objects, const json_t *offer,
                      GError **error)
{
    g_autoptr(json_t) migration = object_new(KIND_MIGRATION, NULL, id), uids = json_object();
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        g_autofree char *key = object_key(object);
        json_object_set(uids, key, json_at(object, "metadata.uid"));
        if (object_kind(object)->id == KIND_VM)
            json_put(migration, "spec",
                     json_pack("{s:s, s:s, s:s, s:s, s:s, s:b}", "direction",
                               first_event == ON_BEGIN ? "Outgoing" : "Incoming", "peer",
                               object_name(peer), "namespace", object_namespace(object),
                               "virtualMachineName", object_name(object), "virtualMachineUID",
                               object_uid(object), "live", json_is_true(json_at(offer, "live"))));
    }
    json_put(migration, "spec.forced", json_boolean(json_is_true(json_at(offer, "forced"))));
    g_autoptr(Problems) problems = problems_new();
    if (!admit_create(agent, migration, problems, error))
        return NULL;
    json_put_text(migration, "status.step",
                  migration_state_name(migration_fsm_next(MIGRATION_SETTLED, first_event)));
    json_put(migration, "status.parts", json_incref(uids));
    json_put(migration, "status.sharedDisks", json_deep_copy(json_at(offer, "shared")));
    return g_steal_pointer(&migration);
}

void migration_advance(ReconcileContext *ctx, MigrationEvent event)
{
    MigrationState from = migration_current_state(ctx), to = migration_fsm_next(from, event);
    if (to == from)
        return;
    json_put_text(ctx->status, "step", migration_state_name(to));
    if (ctx->task)
        backoff_reset(&ctx->task->backoff);
    if (migration_state_deletes_objects(to))
        migration_delete_objects(ctx);
    else if (migration_state_locks_objects(from) && !migration_state_locks_objects(to))
        migration_record_result(ctx, to == MIGRATION_ARRIVED ? "Succeeded" : "Failed");
    if (to == MIGRATION_SETTLED)
        json_put(ctx->status, "ended", json_true());
}

void migration_fail(json_t *status, const char *state, const char *message, const json_t *blockers)
{
    if (json_at(status, "failure"))
        return;
    json_put_text(status, "failure.state", state);
    json_put_text(status, "failure.message", message);
    json_put(status, "failure.obstacles", json_deep_copy(blockers));
}

char *migration_find_blocker(const ReconcileContext *ctx)
{
    const char *key;
    json_t *uid;
    json_object_foreach (json_at(ctx->status, "parts"), key, uid) {
        json_t *object = store_get(ctx->agent->store, key);
        g_autofree char *label = object ? object_label(object) : g_strdup("one of its objects");
        if (!json_same(json_at(object, "metadata.uid"), uid) || object_is_deleting(object))
            return g_strconcat(label, " is being deleted", NULL);
    }
    if (peers_is_fenced(migration_peer(ctx->agent, ctx->object)))
        return g_strdup("the peer has been fenced");
    return shutdown_is_in_progress(ctx->agent) ? g_strdup("the host is shutting down") : NULL;
}
