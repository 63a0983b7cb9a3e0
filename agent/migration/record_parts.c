/* What a migration does to the objects of its machine. */
#include "agent/deletion.h"
#include "agent/events.h"
#include "agent/group.h"
#include "agent/migration/record.h"
#include "agent/placement.h"
#include "agent/volume.h"
#include "base/clock.h"
#include "vm/domain.h"

#define STATE "status.migrationState"

char *record_part_target(const char *key)
{
    return g_strconcat("moving/", key, NULL);
}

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

void record_drop_companions(const Pass *pass)
{
    g_autoptr(json_t) companions = list_objects(pass, "companions");
    size_t i;
    json_t *companion;
    json_array_foreach (companions, i, companion) {
        g_autofree char *key = object_key(companion);
        g_autoptr(GPtrArray) users =
            relations_sources(pass->agent->relations, key, LINK_FOLLOWS | LINK_HOLDS);
        g_autoptr(GPtrArray) machines = store_list(pass->agent->store, KIND_VM, NULL);
        gboolean is_used = FALSE;
        for (guint j = 0; j < users->len; j++)
            is_used |= !json_object_get(json_at(pass->status, "companions"), users->pdata[j]);
        /* Machines have no link to their PriorityClass. */
        for (guint j = 0; object_kind(companion)->id == KIND_PRIORITY_CLASS && j < machines->len;
             j++)
            is_used |=
                json_text_is(machines->pdata[j], "spec.priorityClassName", object_name(companion));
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

/* libvirt gives a destroyed domain's disks to root, and NFS may then refuse the other host's QEMU.
 */
gboolean record_end_domain(const char *uri, const json_t *record, const json_t *shared_files,
                           GError **error)
{
    g_autoptr(virConnect) connection = connection_open(uri, error);
    if (!connection)
        return FALSE;
    gboolean is_in_use =
        json_array_size(shared_files) && json_is_true(json_at(record, "spec.live"));
    QemuUser user = is_in_use ? phase_qemu_user(connection) : (QemuUser){ 0 };
    gboolean done =
        domain_power_off(connection, json_text_at(record, "spec.virtualMachineUID"), error);
    size_t i;
    json_t *path;
    json_array_foreach (shared_files, i, path)
        if (user.uid && chown(json_string_value(path), user.uid, user.gid) != 0)
            g_warning("cannot give %s to QEMU: %s", json_string_value(path), g_strerror(errno));
    return done;
}

json_t *record_describe(const Agent *agent, const json_t *record)
{
    const char *host = object_name(placement_host(agent->store));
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
