/* What a migration does to the objects of its machine. */
#include "agent/controllers/group/group.h"
#include "agent/controllers/storage/volume.h"
#include "agent/host/placement.h"
#include "agent/migration/protocol/migration.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "base/clock.h"

#define STATE "status.migrationState"

/* Those that are still there. Another object may have come to have a name. */
static json_t *list_objects(const ReconcileContext *ctx, const char *field)
{
    json_t *objects = json_array(), *uid;
    const char *key;
    json_object_foreach (json_at(ctx->status, field), key, uid) {
        json_t *object = store_get(ctx->agent->store, key);
        if (json_same(json_at(object, "metadata.uid"), uid))
            json_array_append(objects, object);
    }
    return objects;
}

static gboolean is_shared(const ReconcileContext *ctx, const json_t *part)
{
    return object_kind(part)->id == KIND_DISK &&
           json_array_has_text(json_at(ctx->status, "sharedDisks"), object_uid(part));
}

void migration_enqueue_objects(const ReconcileContext *ctx)
{
    const char *key;
    json_t *uid;
    json_object_foreach (json_at(ctx->status, "parts"), key, uid)
        work_queue_add(ctx->agent->queue, key);
}

/* They live on at the other host, so no finalizer, retention or owner has a say here. */
void migration_delete_objects(const ReconcileContext *ctx)
{
    g_autoptr(json_t) parts = list_objects(ctx, "parts");
    size_t i;
    json_t *part;
    json_array_foreach (parts, i, part) {
        group_record_migrated_member(ctx->agent, part);
        g_autoptr(json_t) freed = json_deep_copy(part);
        json_put(freed, "metadata.finalizers", NULL);
        json_put(freed, "metadata.ownerReferences", NULL);
        json_object_del(json_at(freed, "metadata.annotations"), PAUSED_ANNOTATION);
        json_put(freed, "status.run", NULL);
        if (object_kind(part)->id == KIND_DISK) {
            json_put(freed, "status.discarded", json_true());
            json_put(freed, "status.keepsFile", is_shared(ctx, part) ? json_true() : NULL);
        }
        store_put(ctx->agent->store, freed);
    }
    json_array_foreach (parts, i, part) {
        g_autofree char *key = object_key(part);
        deletion_request(ctx->agent, store_get(ctx->agent->store, key), TRUE);
    }
}

gboolean migration_has_objects(const ReconcileContext *ctx)
{
    g_autoptr(json_t) parts = list_objects(ctx, "parts");
    return json_array_size(parts) > 0;
}

/* Machines have no link to their PriorityClass. */
static gboolean is_priority_used(const Store *store, const char *name)
{
    for (const char *key = NULL; (key = store_next_key(store, KIND_VM, key));)
        if (json_text_is(store_get(store, key), "spec.priorityClassName", name))
            return TRUE;
    return FALSE;
}

void migration_delete_dependencies(const ReconcileContext *ctx)
{
    g_autoptr(json_t) dependencies = list_objects(ctx, "companions");
    size_t i;
    json_t *companion;
    json_array_foreach (dependencies, i, companion) {
        g_autofree char *key = object_key(companion);
        g_autoptr(GPtrArray) users =
            relations_sources(ctx->agent->relations, key, LINK_FOLLOWS | LINK_HOLDS);
        gboolean is_used = object_kind(companion)->id == KIND_PRIORITY_CLASS &&
                           is_priority_used(ctx->agent->store, object_name(companion));
        for (guint j = 0; j < users->len; j++)
            is_used |= !json_object_get(json_at(ctx->status, "companions"), users->pdata[j]);
        if (!is_used && json_integer_at(companion, "metadata.generation") == 1)
            deletion_request(ctx->agent, companion, TRUE);
    }
}

json_t *migration_list_shared_files(const ReconcileContext *ctx)
{
    g_autoptr(json_t) parts = list_objects(ctx, "parts");
    json_t *paths = json_array(), *part;
    size_t i;
    json_array_foreach (parts, i, part) {
        if (!is_shared(ctx, part))
            continue;
        g_auto(Disk) file = volume_file(ctx->agent->config, part, json_at(part, "status"));
        json_array_append_new(paths, json_string(file.path));
    }
    return paths;
}

json_t *migration_describe(const Agent *agent, const json_t *migration)
{
    const char *host = object_name(store_host(agent->store));
    const char *peer = json_text_at(migration, "spec.peer");
    gboolean leaves = migration_is_outgoing(migration);
    return json_pack("{s:s, s:{s:s}, s:{s:s}, s:O}", "name", object_name(migration), "source",
                     "node", leaves ? host : peer, "target", "node", leaves ? peer : host,
                     "startTimestamp", json_at(migration, "metadata.creationTimestamp"));
}

static json_t *copy_machine(const Agent *agent, const json_t *migration)
{
    json_t *vm = store_find(agent->store, KIND_VM, json_text_at(migration, "spec.namespace"),
                            json_text_at(migration, "spec.virtualMachineName"));
    return json_text_is(vm, "metadata.uid", json_text_at(migration, "spec.virtualMachineUID"))
               ? json_deep_copy(vm)
               : NULL;
}

void migration_record_result(const ReconcileContext *ctx, const char *result)
{
    g_autoptr(json_t) vm = copy_machine(ctx->agent, ctx->object);
    if (!vm)
        return;
    g_autofree char *now = clock_format(clock_now_s());
    json_put(vm, STATE, migration_describe(ctx->agent, ctx->object));
    json_put_text(vm, STATE ".endTimestamp", now);
    json_put_text(vm, STATE ".result", result);
    store_put(ctx->agent->store, vm);

    const char *failure = json_text_at(ctx->status, "failure.message");
    g_autofree char *message =
        g_strconcat("it has come from ", json_text_at(ctx->object, "spec.peer"), NULL);
    events_record(ctx->agent, vm, failure != NULL, failure ? "MigrationFailed" : "Migrated",
                  failure ? failure : message);
}

void migration_record_downtime(Agent *agent, const json_t *migration, json_t *milliseconds)
{
    g_autoptr(json_t) vm = copy_machine(agent, migration);
    if (migration_state(migration) != MIGRATION_ARRIVED || !json_is_integer(milliseconds) ||
        !json_text_is(vm, STATE ".name", object_name(migration)))
        return;
    json_put(vm, STATE ".downtimeMilliseconds", json_deep_copy(milliseconds));
    store_put(agent->store, vm);
}
