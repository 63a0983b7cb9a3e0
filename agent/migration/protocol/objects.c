/* Lists, deletes and updates the objects of a migrating VM. */
#include "agent/controllers/group/group.h"
#include "agent/controllers/storage/volume.h"
#include "agent/host/placement.h"
#include "agent/migration/protocol/migration.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "base/clock.h"

#define STATE_FIELD "status.migrationState"

/* Returns the objects in the status `field` that still exist. The UID detects a reused name. */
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

static gboolean is_shared(const ReconcileContext *ctx, const json_t *object)
{
    return object_kind(object)->id == KIND_DISK &&
           json_array_has_text(json_at(ctx->status, "sharedDisks"), object_uid(object));
}

void migration_enqueue_objects(const ReconcileContext *ctx)
{
    const char *key;
    json_t *uid;
    json_object_foreach (json_at(ctx->status, "parts"), key, uid)
        work_queue_add(ctx->agent->queue, key);
}

/* The objects persist on the other host, so finalizers, retention and owners do not apply here. */
void migration_delete_objects(const ReconcileContext *ctx)
{
    g_autoptr(json_t) objects = list_objects(ctx, "parts");
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        group_record_migrated_member(ctx->agent, object);
        g_autoptr(json_t) updated = json_deep_copy(object);
        json_put(updated, "metadata.finalizers", NULL);
        json_put(updated, "metadata.ownerReferences", NULL);
        json_object_del(json_at(updated, "metadata.annotations"), PAUSED_ANNOTATION);
        json_put(updated, "status.run", NULL);
        if (object_kind(object)->id == KIND_DISK) {
            json_put(updated, "status.discarded", json_true());
            json_put(updated, "status.keepsFile", is_shared(ctx, object) ? json_true() : NULL);
        }
        store_put(ctx->agent->store, updated);
    }
    json_array_foreach (objects, i, object) {
        g_autofree char *key = object_key(object);
        deletion_request(ctx->agent, store_get(ctx->agent->store, key), TRUE);
    }
}

gboolean migration_has_objects(const ReconcileContext *ctx)
{
    g_autoptr(json_t) objects = list_objects(ctx, "parts");
    return json_array_size(objects) > 0;
}

/* Scans the VMs, because they have no link to their PriorityClass. */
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
    json_t *dependency;
    json_array_foreach (dependencies, i, dependency) {
        g_autofree char *key = object_key(dependency);
        g_autoptr(GPtrArray) users =
            relations_sources(ctx->agent->relations, key, LINK_FOLLOWS | LINK_HOLDS);
        gboolean is_used = object_kind(dependency)->id == KIND_PRIORITY_CLASS &&
                           is_priority_used(ctx->agent->store, object_name(dependency));
        for (guint j = 0; j < users->len; j++)
            is_used |= !json_object_get(json_at(ctx->status, "companions"), users->pdata[j]);
        if (!is_used && json_integer_at(dependency, "metadata.generation") == 1)
            deletion_request(ctx->agent, dependency, TRUE);
    }
}

json_t *migration_list_shared_files(const ReconcileContext *ctx)
{
    g_autoptr(json_t) objects = list_objects(ctx, "parts");
    json_t *paths = json_array(), *object;
    size_t i;
    json_array_foreach (objects, i, object) {
        if (!is_shared(ctx, object))
            continue;
        g_auto(Disk) file = volume_file(ctx->agent->config, object, json_at(object, "status"));
        json_array_append_new(paths, json_string(file.path));
    }
    return paths;
}

json_t *migration_describe(const Agent *agent, const json_t *migration)
{
    const char *host = object_name(store_host(agent->store));
    const char *peer = json_text_at(migration, "spec.peer");
    gboolean is_outgoing = migration_is_outgoing(migration);
    return json_pack("{s:s, s:{s:s}, s:{s:s}, s:O}", "name", object_name(migration), "source",
                     "node", is_outgoing ? host : peer, "target", "node", is_outgoing ? peer : host,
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
    json_put(vm, STATE_FIELD, migration_describe(ctx->agent, ctx->object));
    json_put_text(vm, STATE_FIELD ".endTimestamp", now);
    json_put_text(vm, STATE_FIELD ".result", result);
    store_put(ctx->agent->store, vm);

    const char *failure = json_text_at(ctx->status, "failure.message");
    g_autofree char *message =
        g_strconcat("it has migrated from ", json_text_at(ctx->object, "spec.peer"), NULL);
    events_record(ctx->agent, vm, failure != NULL, failure ? "MigrationFailed" : "Migrated",
                  failure ? failure : message);
}

void migration_record_downtime(Agent *agent, const json_t *migration, json_t *milliseconds)
{
    g_autoptr(json_t) vm = copy_machine(agent, migration);
    if (migration_state(migration) != MIGRATION_ARRIVED || !json_is_integer(milliseconds) ||
        !json_text_is(vm, STATE_FIELD ".name", object_name(migration)))
        return;
    json_put(vm, STATE_FIELD ".downtimeMilliseconds", json_deep_copy(milliseconds));
    store_put(agent->store, vm);
}
