#include "agent/recovery/recovery.h"

#include "agent/host/placement.h"
#include "agent/recovery/record.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/builtins.h"
#include "net/reservation.h"

enum {
    /* Avoids reusing any resourceVersion that a client has seen since the backup. */
    SKIPPED_REVISIONS = 1000 * 1000 * 1000,
};

gboolean recovery_has_record(const Recovery *recovery, const json_t *object)
{
    g_autofree char *key = object_key(object);
    return json_same_at(json_object_get(recovery->records, key), object, "metadata.uid");
}

gboolean recovery_was_deleted(const Recovery *recovery, const json_t *object)
{
    return json_object_size(recovery->records) && !recovery_has_record(recovery, object);
}

json_t *recovery_find_parent(const Recovery *recovery, const json_t *object)
{
    const Store *store = recovery->agent.store;
    const char *namespace = object_namespace(object);
    if (object_kind(object)->id == KIND_ATTACHMENT)
        return store_find(store, KIND_VM, namespace,
                          json_text_at(object, "spec.virtualMachineName"));
    json_t *reference = json_array_get(json_at(object, "metadata.ownerReferences"), 0);
    const Kind *kind = object_kind(reference);
    json_t *owner =
        kind ? store_find(store, kind->id, namespace, json_text_at(reference, "name")) : NULL;
    return owner && object_is_owned_by(object, owner) ? owner : NULL;
}

void recovery_collect(const Recovery *recovery, KindId kind, const char *path, json_t *by_value)
{
    g_autoptr(GPtrArray) objects = store_list(recovery->agent.store, kind, NULL);
    for (guint i = 0; i < objects->len; i++)
        if (json_text_at(objects->pdata[i], path))
            json_object_set(by_value, json_text_at(objects->pdata[i], path), objects->pdata[i]);
}

/* Keeps an operation that its VM has accepted. Any other may have been completed or superseded
 * since the backup, and must not run again. */
static void resolve_operation(Recovery *recovery, const json_t *operation)
{
    Store *store = recovery->agent.store;
    json_t *vm = store_find(store, KIND_VM, object_namespace(operation),
                            json_text_at(operation, "spec.virtualMachineName"));
    if (!json_text_is(vm, "status.operation.name", object_name(operation)) ||
        !recovery_has_record(recovery, vm)) {
        g_autofree char *arguments = object_arguments(operation);
        NOTE(recovery, "%s is dropped: it was not finished", arguments);
        store_remove(store, operation);
        return;
    }
    g_autoptr(json_t) accepted = json_deep_copy(operation);
    json_put(accepted, "status.sequence", json_incref(json_at(vm, "status.operation.sequence")));
    json_put_text(accepted, "status.virtualMachineUID", object_uid(vm));
    store_put(store, accepted);
}

static void resolve_operations(Recovery *recovery)
{
    g_autoptr(GPtrArray) operations = store_list(recovery->agent.store, KIND_VM_OPERATION, NULL);
    for (guint i = 0; i < operations->len; i++)
        if (!json_at(operations->pdata[i], "status.finishedAt"))
            resolve_operation(recovery, operations->pdata[i]);
}

/* Claims reserved addresses that no object has, since an unknown guest may still use them. */
static void claim_unknown_addresses(Recovery *recovery)
{
    const Config *config = recovery->agent.config;
    /* Without a subnet, all reservations are listed. Only libvirt knows which subnet is in use. */
    Network network = { config->network_name, store_id(recovery->agent.store) };
    g_autoptr(GPtrArray) addresses = reservation_list_addresses(&network);
    g_autoptr(json_t) known = json_object();
    recovery_collect(recovery, KIND_VM, "status.reservedAddress", known);
    recovery_collect(recovery, KIND_VM_ADDRESS, "status.address", known);
    for (guint i = 0; i < addresses->len; i++) {
        const char *address = addresses->pdata[i];
        g_autofree char *name =
            g_strdelimit(g_strconcat(RECOVERED_PREFIX, address, NULL), ".", '-');
        g_autoptr(json_t) holder = object_new(KIND_VM_ADDRESS, DEFAULT_NAMESPACE, name);
        g_autoptr(Problems) problems = problems_new();
        json_put(holder, "spec", json_pack("{s:s, s:s}", "type", "Static", "staticIP", address));
        if (json_object_get(known, address) ||
            !admit_create(&recovery->agent, holder, problems, NULL))
            continue;
        json_put_text(holder, "status.address", address);
        store_put(recovery->agent.store, holder);
        NOTE(recovery, "virtualmachineipaddress/%s keeps an address that had no record", name);
    }
}

static void note_unknown_machines(Recovery *recovery)
{
    g_autofree char *path = config_machine_dir(recovery->agent.config, "");
    g_autoptr(GDir) dirs = g_dir_open(path, 0, NULL);
    g_autoptr(json_t) known = json_object();
    recovery_collect(recovery, KIND_VM, "metadata.uid", known);
    for (const char *uid; dirs && (uid = g_dir_read_name(dirs));)
        if (!json_object_get(known, uid))
            NOTE(recovery,
                 "the domain %s and the directory %s%s have no record, and are left alone", uid,
                 path, uid);
}

static void skip_revisions(Recovery *recovery)
{
    Store *store = recovery->agent.store;
    gint64 last = store_revision(store);
    const char *key;
    json_t *record;
    json_object_foreach (recovery->records, key, record)
        last = MAX(last, object_version(record));
    store_skip_revisions(store, last - store_revision(store) + SKIPPED_REVISIONS);
}

static void ensure_builtins(Recovery *recovery)
{
    builtins_ensure(&recovery->agent, NULL);
    /* The revision is stored only along with a write. */
    g_autoptr(json_t) host = json_deep_copy(store_host(recovery->agent.store));
    if (host)
        store_put(recovery->agent.store, host);
}

gboolean recovery_adjust(const Config *config, const Controllers *controllers, Store *store,
                         GPtrArray *notes, GError **error)
{
    g_autoptr(json_t) records = recovery_records_read(config, error);
    if (!records)
        return FALSE;
    Recovery recovery = { { .config = config, .controllers = controllers, .store = store },
                          notes,
                          records };
    skip_revisions(&recovery);
    recovery_merge_records(&recovery);
    ensure_builtins(&recovery);
    recovery_examine_volumes(&recovery);
    recovery_drop_removed_children(&recovery);
    recovery_adopt_files(&recovery);
    recovery_pause_uncertain_machines(&recovery);
    recovery_pause_rollouts(&recovery);
    resolve_operations(&recovery);
    claim_unknown_addresses(&recovery);
    note_unknown_machines(&recovery);
    return TRUE;
}
