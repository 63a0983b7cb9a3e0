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
static json_t *list_objects(const Pass *pass, const char *field)
{
    json_t *objects = json_array(), *uid;
    const char *key;
    json_object_foreach (json_at(pass->status, field), key, uid) {
        json_t *object = store_get(pass->agent->store, key);
        if (json_same(json_at(object, "metadata.uid"), uid))
            json_array_append(objects, object);
    }
    return objects;
}

static gboolean is_shared(const Pass *pass, const json_t *part)
{
    return object_kind(part)->id == KIND_DISK &&
           json_array_has_text(json_at(pass->status, "sharedDisks"), object_uid(part));
}

void record_wake_parts(const Pass *pass)
{
    const char *key;
    json_t *uid;
    json_object_foreach (json_at(pass->status, "parts"), key, uid)
        engine_wake(pass->agent->engine, key);
}

/* They live on at the other host, so no finalizer, retention or owner has a say here. */
void record_drop_parts(const Pass *pass)
{
    g_autoptr(json_t) parts = list_objects(pass, "parts");
    size_t i;
    json_t *part;
    json_array_foreach (parts, i, part) {
        group_note_departure(pass->agent, part);
        g_autoptr(json_t) freed = json_deep_copy(part);
        json_put(freed, "metadata.finalizers", NULL);
        json_put(freed, "metadata.ownerReferences", NULL);
        json_object_del(json_at(freed, "metadata.annotations"), PAUSED_ANNOTATION);
        json_put(freed, "status.run", NULL);
        if (object_kind(part)->id == KIND_DISK) {
            json_put(freed, "status.discarded", json_true());
            json_put(freed, "status.keepsFile", is_shared(pass, part) ? json_true() : NULL);
        }
        store_put(pass->agent->store, freed);
    }
    json_array_foreach (parts, i, part) {
        g_autofree char *key = object_key(part);
        deletion_request(pass->agent, store_get(pass->agent->store, key), TRUE);
    }
}

gboolean record_has_parts(const Pass *pass)
{
    g_autoptr(json_t) parts = list_objects(pass, "parts");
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

void record_drop_companions(const Pass *pass)
{
    g_autoptr(json_t) companions = list_objects(pass, "companions");
    size_t i;
    json_t *companion;
    json_array_foreach (companions, i, companion) {
        g_autofree char *key = object_key(companion);
        g_autoptr(GPtrArray) users =
            relations_sources(pass->agent->relations, key, LINK_FOLLOWS | LINK_HOLDS);
        gboolean is_used = object_kind(companion)->id == KIND_PRIORITY_CLASS &&
                           is_priority_used(pass->agent->store, object_name(companion));
        for (guint j = 0; j < users->len; j++)
            is_used |= !json_object_get(json_at(pass->status, "companions"), users->pdata[j]);
        if (!is_used && json_integer_at(companion, "metadata.generation") == 1)
            deletion_request(pass->agent, companion, TRUE);
    }
}

json_t *record_list_shared_files(const Pass *pass)
{
    g_autoptr(json_t) parts = list_objects(pass, "parts");
    json_t *paths = json_array(), *part;
    size_t i;
    json_array_foreach (parts, i, part) {
        if (!is_shared(pass, part))
            continue;
        g_auto(Disk) file = volume_file(pass->agent->config, part, json_at(part, "status"));
        json_array_append_new(paths, json_string(file.path));
    }
    return paths;
}

json_t *record_describe(const Agent *agent, const json_t *record)
{
    const char *host = object_name(store_host(agent->store));
    const char *peer = json_text_at(record, "spec.peer");
    gboolean leaves = record_is_outgoing(record);
    return json_pack("{s:s, s:{s:s}, s:{s:s}, s:O}", "name", object_name(record), "source", "node",
                     leaves ? host : peer, "target", "node", leaves ? peer : host, "startTimestamp",
                     json_at(record, "metadata.creationTimestamp"));
}

static json_t *copy_machine(const Agent *agent, const json_t *record)
{
    json_t *vm = store_find(agent->store, KIND_VM, json_text_at(record, "spec.namespace"),
                            json_text_at(record, "spec.virtualMachineName"));
    return json_text_is(vm, "metadata.uid", json_text_at(record, "spec.virtualMachineUID"))
               ? json_deep_copy(vm)
               : NULL;
}

void record_note_result(const Pass *pass, const char *result)
{
    g_autoptr(json_t) vm = copy_machine(pass->agent, pass->object);
    if (!vm)
        return;
    g_autofree char *now = clock_format(clock_now_s());
    json_put(vm, STATE, record_describe(pass->agent, pass->object));
    json_put_text(vm, STATE ".endTimestamp", now);
    json_put_text(vm, STATE ".result", result);
    store_put(pass->agent->store, vm);

    const char *failure = json_text_at(pass->status, "failure.message");
    g_autofree char *message =
        g_strconcat("it has come from ", json_text_at(pass->object, "spec.peer"), NULL);
    events_record(pass->agent, vm, failure != NULL, failure ? "MigrationFailed" : "Migrated",
                  failure ? failure : message);
}

void record_note_downtime(Agent *agent, const json_t *record, json_t *milliseconds)
{
    g_autoptr(json_t) vm = copy_machine(agent, record);
    if (record_step(record) != STEP_ARRIVED || !json_is_integer(milliseconds) ||
        !json_text_is(vm, STATE ".name", object_name(record)))
        return;
    json_put(vm, STATE ".downtimeMilliseconds", json_deep_copy(milliseconds));
    store_put(agent->store, vm);
}
