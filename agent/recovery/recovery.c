#include "agent/recovery/recovery.h"

#include "agent/host/host_state.h"
#include "agent/host/placement.h"
#include "agent/recovery/record.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/builtins.h"
#include "agent/runtime/controllers.h"
#include "base/text.h"
#include "net/reservation.h"

enum {
    /* Avoids reusing any resourceVersion that a client has seen since the backup. */
    SKIPPED_REVISIONS = 1000 * 1000 * 1000,
};

gboolean recovery_has_record(const Recovery *recovery, AnyObject any)
{
    g_autofree char *key = object_key(any);
    return text_equal(object_uid(g_hash_table_lookup(recovery->records, key)), object_uid(any));
}

gboolean recovery_was_deleted(const Recovery *recovery, AnyObject any)
{
    return g_hash_table_size(recovery->records) && !recovery_has_record(recovery, any);
}

const Object *recovery_find_parent(const Recovery *recovery, AnyObject any)
{
    const Store *store = recovery->runtime.store;
    const Object *object = any.object;
    const char *namespace = object_namespace(object);
    if (object->kind->id == KIND_ATTACHMENT)
        return store_find(store, KIND_VM, namespace,
                          as_attachment(object)->spec.virtual_machine_name);
    const OwnerReferenceList *references = &object->metadata.owner_references;
    const Kind *kind = references->len ? kind_by_name(references->items[0].kind) : NULL;
    const Object *owner =
        kind ? store_find(store, kind->id, namespace, references->items[0].name) : NULL;
    return owner && object_is_owned_by(object, owner) ? owner : NULL;
}

void recovery_collect(const Recovery *recovery, KindId kind, GHashTable *by_uid)
{
    g_autoptr(GPtrArray) objects = store_list(recovery->runtime.store, kind, NULL);
    for (guint i = 0; i < objects->len; i++)
        if (object_uid(objects->pdata[i]))
            g_hash_table_insert(by_uid, g_strdup(object_uid(objects->pdata[i])), objects->pdata[i]);
}

/* Keeps an operation that its VM has accepted. Any other may have been completed or superseded
 * since the backup, and must not run again. */
static void resolve_operation(Recovery *recovery, const Operation *operation)
{
    Store *store = recovery->runtime.store;
    const Vm *vm = as_vm(store_find(store, KIND_VM, object_namespace(operation),
                                    operation->spec.virtual_machine_name));
    if (!vm || !text_equal(vm->status.operation.name, object_name(operation)) ||
        !recovery_has_record(recovery, vm)) {
        g_autofree char *arguments = object_arguments(operation);
        NOTE(recovery, "%s is dropped: it was not finished", arguments);
        store_remove(store, operation);
        return;
    }
    g_autoptr(Operation) accepted = as_operation(object_copy(operation));
    accepted->status.sequence = vm->status.operation.sequence;
    text_set(&accepted->status.virtual_machine_uid, object_uid(vm));
    store_put(store, accepted);
}

static void resolve_operations(Recovery *recovery)
{
    g_autoptr(GPtrArray) operations = store_list(recovery->runtime.store, KIND_VM_OPERATION, NULL);
    for (guint i = 0; i < operations->len; i++)
        if (!as_operation(operations->pdata[i])->status.finished_at)
            resolve_operation(recovery, operations->pdata[i]);
}

static GHashTable *list_known_addresses(const Store *store)
{
    GHashTable *known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) machines = store_list(store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *vm = machines->pdata[i];
        if (vm->status.reserved_address)
            g_hash_table_add(known, g_strdup(vm->status.reserved_address));
    }
    g_autoptr(GPtrArray) holders = store_list(store, KIND_VM_ADDRESS, NULL);
    for (guint i = 0; i < holders->len; i++) {
        const VmAddress *holder = holders->pdata[i];
        if (holder->status.address)
            g_hash_table_add(known, g_strdup(holder->status.address));
    }
    return known;
}

/* Claims reserved addresses that no object has, since an unknown guest may still use them. */
static void claim_unknown_addresses(Recovery *recovery)
{
    const Config *config = recovery->runtime.config;
    /* Without a subnet, all reservations are listed. Only libvirt knows which subnet is in use. */
    Network network = { config->network_name, store_id(recovery->runtime.store) };
    g_autoptr(GPtrArray) addresses = reservation_list_addresses(&network);
    g_autoptr(GHashTable) known = list_known_addresses(recovery->runtime.store);
    for (guint i = 0; i < addresses->len; i++) {
        const char *address = addresses->pdata[i];
        g_autofree char *name =
            g_strdelimit(g_strconcat(RECOVERED_PREFIX, address, NULL), ".", '-');
        g_autoptr(VmAddress) holder =
            as_vm_address(object_new(KIND_VM_ADDRESS, DEFAULT_NAMESPACE, name));
        g_autoptr(Problems) problems = problems_new();
        typed_set(&holder->spec,
                  &(VmAddressSpec){ .type = ADDRESS_TYPE_STATIC, .static_ip = address });
        if (g_hash_table_contains(known, address) ||
            !admit_create(&recovery->runtime, holder, problems, NULL))
            continue;
        text_set(&holder->status.address, address);
        store_put(recovery->runtime.store, holder);
        NOTE(recovery, "virtualmachineipaddress/%s keeps an address that had no record", name);
    }
}

static void note_unknown_machines(Recovery *recovery)
{
    g_autofree char *path = config_machine_dir(recovery->runtime.config, "");
    g_autoptr(GDir) dirs = g_dir_open(path, 0, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recovery_collect(recovery, KIND_VM, known);
    for (const char *uid; dirs && (uid = g_dir_read_name(dirs));)
        if (!g_hash_table_contains(known, uid))
            NOTE(recovery,
                 "the domain %s and the directory %s%s have no record, and are left alone", uid,
                 path, uid);
}

static void skip_revisions(Recovery *recovery)
{
    Store *store = recovery->runtime.store;
    gint64 last = store_revision(store);
    GHashTableIter each;
    g_hash_table_iter_init(&each, recovery->records);
    for (gpointer record; g_hash_table_iter_next(&each, NULL, &record);)
        last = MAX(last, object_version(record));
    store_skip_revisions(store, last - store_revision(store) + SKIPPED_REVISIONS);
}

static void ensure_builtins(Recovery *recovery)
{
    builtins_ensure(&recovery->runtime, NULL);
    /* The revision is stored only along with a write. */
    g_autoptr(Object) host = object_copy(store_host(recovery->runtime.store));
    if (host)
        store_put(recovery->runtime.store, host);
}

gboolean recovery_adjust(const Config *config, const Controllers *controllers, Store *store,
                         GPtrArray *notes, GError **error)
{
    g_autoptr(GHashTable) records = recovery_records_read(config, error);
    if (!records)
        return FALSE;
    Controllers offline = *controllers;
    Recovery recovery = { { config, &offline, .store = store }, notes, records };
    /* Admission runs without libvirt, the GPUs or the allocator. */
    offline.host = &(HostState){ &recovery.runtime };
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
