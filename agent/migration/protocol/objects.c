/* Lists, deletes and updates the objects of a migrating VM. */
#include "agent/controllers/group/group.h"
#include "agent/controllers/storage/volume.h"
#include "agent/host/placement.h"
#include "agent/migration/protocol/migration.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "base/clock.h"
#include "base/text.h"

void migration_record_uids(TextMap *uids, const GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        g_autofree char *key = object_key(object);
        map_set(uids, key, object_uid(object));
    }
}

/* Returns the recorded objects that still exist. The UID detects a reused name. */
static GPtrArray *list_objects(const ReconcileContext *ctx, const TextMap *uids)
{
    GPtrArray *objects = object_array_new();
    list_foreach (entry, uids) {
        const Object *object = store_get(ctx->runtime->store, entry->key);
        if (text_equal(object_uid(object), entry->value))
            g_ptr_array_add(objects, object_ref(object));
    }
    return objects;
}

static gboolean is_shared(const ReconcileContext *ctx, const Object *object)
{
    return object->kind->id == KIND_DISK &&
           texts_contain(&ctx->migration->status.shared_disks, object_uid(object));
}

/* Each object acts on the status of those that it uses, which is stale when the lock ends. The
 * order of the keys gives volumes, VM, attachments; only the instance has to be moved last. */
void migration_enqueue_objects(const ReconcileContext *ctx)
{
    const char *instance_key = NULL;
    list_foreach (part, &ctx->migration->status.parts) {
        if (object_kind(store_get(ctx->runtime->store, part->key)) == &kinds[KIND_INSTANCE])
            instance_key = part->key;
        else
            work_queue_add(ctx->runtime->queue, part->key);
    }
    if (instance_key)
        work_queue_add(ctx->runtime->queue, instance_key);
}

/* The objects persist on the other host, so finalizers, retention and owners do not apply here. */
void migration_delete_objects(const ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) objects = list_objects(ctx, &ctx->migration->status.parts);
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        if (object->kind->id == KIND_INSTANCE)
            group_record_migrated_member(ctx->runtime, as_instance(object));
        g_autoptr(Object) updated = object_copy(object);
        typed_clear(&updated->metadata.finalizers);
        typed_clear(&updated->metadata.owner_references);
        object_annotate(updated, PAUSED_ANNOTATION, NULL);
        if (object->kind->id == KIND_VM)
            typed_clear(&as_vm(updated)->status.run);
        if (object->kind->id == KIND_DISK) {
            as_volume(updated)->status.discarded = TRUE;
            as_volume(updated)->status.keeps_file = is_shared(ctx, object);
        }
        store_put(ctx->runtime->store, updated);
    }
    for (guint i = 0; i < objects->len; i++) {
        g_autofree char *key = object_key((const Object *)objects->pdata[i]);
        deletion_request(ctx->runtime, store_get(ctx->runtime->store, key), TRUE);
    }
}

gboolean migration_has_objects(const ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) objects = list_objects(ctx, &ctx->migration->status.parts);
    return objects->len > 0;
}

/* Scans the VMs, because they have no link to their PriorityClass. */
static gboolean is_priority_used(const Store *store, const char *name)
{
    for (const char *key = NULL; (key = store_next_key(store, KIND_VM, key));)
        if (text_equal(as_vm(store_get(store, key))->spec.priority_class_name, name))
            return TRUE;
    return FALSE;
}

void migration_delete_dependencies(const ReconcileContext *ctx)
{
    const TextMap *uids = &ctx->migration->status.companions;
    g_autoptr(GPtrArray) dependencies = list_objects(ctx, uids);
    for (guint i = 0; i < dependencies->len; i++) {
        const Object *dependency = dependencies->pdata[i];
        g_autofree char *key = object_key(dependency);
        g_autoptr(GPtrArray) users =
            relations_sources(ctx->runtime->relations, key, LINK_FOLLOWS | LINK_HOLDS);
        gboolean is_used = dependency->kind->id == KIND_PRIORITY_CLASS &&
                           is_priority_used(ctx->runtime->store, object_name(dependency));
        for (guint j = 0; j < users->len; j++)
            is_used |= !map_get(uids, users->pdata[j]);
        if (!is_used && dependency->metadata.generation == 1)
            deletion_request(ctx->runtime, dependency, TRUE);
    }
}

TextList *migration_list_shared_files(const ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) objects = list_objects(ctx, &ctx->migration->status.parts);
    TextList *paths = g_new0(TextList, 1);
    for (guint i = 0; i < objects->len; i++) {
        if (!is_shared(ctx, objects->pdata[i]))
            continue;
        g_auto(Disk) file = volume_file(ctx->runtime->config, objects->pdata[i]);
        texts_add(paths, file.path);
    }
    return paths;
}

void migration_describe(const Runtime *runtime, const Migration *migration, Vm *vm)
{
    const char *host = object_name(store_host(runtime->store)), *peer = migration->spec.peer;
    gboolean is_outgoing = migration_is_outgoing(migration);
    LastMigration state = {
        .name = object_name(migration),
        .source.node = is_outgoing ? host : peer,
        .target.node = is_outgoing ? peer : host,
        .start_timestamp = migration->metadata.creation_timestamp,
    };
    typed_set(&vm->status.migration_state, &state);
}

static Vm *copy_machine(const Runtime *runtime, const Migration *migration)
{
    const MigrationSpec *spec = &migration->spec;
    const Object *vm =
        store_find(runtime->store, KIND_VM, spec->namespace, spec->virtual_machine_name);
    return text_equal(object_uid(vm), spec->virtual_machine_uid) ? as_vm(object_copy(vm)) : NULL;
}

void migration_record_result(const ReconcileContext *ctx, MigrationOutcome result)
{
    g_autoptr(Vm) vm = copy_machine(ctx->runtime, ctx->migration);
    if (!vm)
        return;
    migration_describe(ctx->runtime, ctx->migration, vm);
    text_take(&vm->status.migration_state.end_timestamp, clock_format(clock_now_s()));
    vm->status.migration_state.result = result;
    store_put(ctx->runtime->store, vm);

    const char *failure = ctx->migration->status.failure.message;
    g_autofree char *message =
        g_strconcat("it has migrated from ", ctx->migration->spec.peer, NULL);
    events_record(ctx->runtime, vm, failure != NULL, failure ? "MigrationFailed" : "Migrated",
                  failure ? failure : message);
}

void migration_record_downtime(Runtime *runtime, const Migration *migration, gint64 downtime_ms)
{
    g_autoptr(Vm) vm = copy_machine(runtime, migration);
    if (!vm || migration_state(migration) != MIGRATION_STATE_ARRIVED ||
        !text_equal(vm->status.migration_state.name, object_name(migration)))
        return;
    optional_set(&vm->status.migration_state, downtime_milliseconds, downtime_ms);
    store_put(runtime->store, vm);
}
