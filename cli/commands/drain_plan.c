#include "cli/commands/drain_plan.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/common/interrupt.h"
#include "cli/common/migration.h"
#include "cli/output/terminal.h"
#include "model/migration_blockers.h"

static void item_free(gpointer data)
{
    DrainItem *item = data;
    object_unref(item->vm);
    object_unref(item->operation);
    object_unref(item->migration);
    g_free(item);
}

static DrainItem *add_item(GPtrArray *plan, const Vm *vm)
{
    DrainItem *item = g_new(DrainItem, 1);
    *item = (DrainItem){ DRAIN_AWAIT_SETTLED, as_vm(object_ref(vm)) };
    g_ptr_array_add(plan, item);
    return item;
}

static gboolean blocks_every_target(const MigrationBlocker *blocker)
{
    return !blocker->host && !blocker->transient;
}

static gboolean has_no_target(const Operation *operation)
{
    list_foreach (blocker, &operation->status.obstacles)
        if (blocks_every_target(blocker))
            return TRUE;
    return FALSE;
}

/* --stop stops the VMs that stay. A fault such as a restart of libvirtd must not cause that, so the
 * drain tries to migrate such a VM, and fails if the fault persists. */
static gboolean must_stay(const DrainItem *item)
{
    gboolean could_be_stopped = typed_is_set(&item->vm->status.run) && !object_is_paused(item->vm);
    list_foreach (blocker, &item->operation->status.obstacles)
        if (blocks_every_target(blocker) &&
            !(could_be_stopped && text_equal(blocker->reason, BLOCKER_NOT_READY)))
            return TRUE;
    return FALSE;
}

static gboolean choose_action(Client *client, DrainItem *item, const GPtrArray *operations,
                              const char *to, GError **error)
{
    g_autoptr(GPtrArray) unfinished = migration_op_list_unfinished(operations, item->vm);
    if (unfinished->len) {
        item->operation = as_operation(object_ref(unfinished->pdata[0]));
        item->action = DRAIN_AWAIT_OUTGOING;
    }
    if (item->operation || item->vm->status.phase == PHASE_MIGRATING)
        return TRUE;
    if (interrupt_is_pending())
        return fail(error, ERROR_FAILED, "interrupted");

    g_autoptr(Operation) wanted = migration_op_new(OPERATION_TYPE_EVICT, item->vm, to);
    item->operation = migration_op_submit(client, wanted, TRUE, error);
    if (!item->operation)
        return FALSE;
    item->action = must_stay(item) ? DRAIN_STAY : DRAIN_MIGRATE;
    return TRUE;
}

gboolean drain_plan_is_incoming(const Migration *migration)
{
    return migration->status.step == MIGRATION_STATE_RECEIVING ||
           migration->status.step == MIGRATION_STATE_STARTING;
}

static void add_incoming(GPtrArray *plan, const GPtrArray *migrations, GHashTable *listed)
{
    for (guint i = 0; i < migrations->len; i++) {
        const Migration *migration = migrations->pdata[i];
        if (!drain_plan_is_incoming(migration))
            continue;
        g_autoptr(Vm) vm = as_vm(
            object_new(KIND_VM, migration->spec.namespace, migration->spec.virtual_machine_name));
        add_item(plan, vm)->migration = as_migration(object_ref(migration));
        g_hash_table_add(listed, object_key(vm));
    }
}

GPtrArray *drain_plan(Client *client, const char *to, GHashTable *done, GError **error)
{
    /* List in this order, so that a VM that migrates in meanwhile is in at least one list. */
    g_autoptr(GPtrArray) migrations = client_list_objects(client, KIND_MIGRATION, NULL, error);
    g_autoptr(GPtrArray) operations =
        migrations ? client_list_objects(client, KIND_VM_OPERATION, NULL, error) : NULL;
    g_autoptr(GPtrArray) machines =
        operations ? client_list_objects(client, KIND_VM, NULL, error) : NULL;
    if (!machines)
        return NULL;

    g_autoptr(GPtrArray) plan = g_ptr_array_new_with_free_func(item_free);
    g_autoptr(GHashTable) incoming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_incoming(plan, migrations, incoming);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *vm = machines->pdata[i];
        g_autofree char *key = object_key(vm);
        if (!object_is_deleting(vm) && !g_hash_table_contains(done, key) &&
            !g_hash_table_contains(incoming, key) &&
            !choose_action(client, add_item(plan, vm), operations, to, error))
            return NULL;
    }
    return g_steal_pointer(&plan);
}

char *drain_plan_reasons(const Operation *operation)
{
    g_auto(TextList) reasons = { 0 };
    gboolean stays = has_no_target(operation);
    list_foreach (blocker, &operation->status.obstacles) {
        g_autofree char *text = stays
                                    ? g_strdup_printf("%s (%s)", blocker->message, blocker->reason)
                                    : migration_op_describe_blocker(blocker);
        if (!stays || blocks_every_target(blocker))
            texts_add(&reasons, text);
    }
    return reasons.len ? texts_join(&reasons, "; ") : g_strdup(operation->status.summary.message);
}

static void add_row(Table *table, const char *namespace, const char *name, const char *action,
                    const char *target, const char *detail)
{
    const char *const cells[] = { namespace, name, action, target, detail };
    table_add_row(table);
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add_cell(table, cells[i]);
}

static void add_item_row(Table *table, const DrainItem *item, gboolean stops)
{
    const char *namespace = object_namespace(item->vm), *name = object_name(item->vm);
    const Operation *operation = OR_EMPTY(item->operation);
    const char *target = operation->status.migration.target;
    g_autofree char *reasons = drain_plan_reasons(operation);
    if (item->action == DRAIN_STAY)
        add_row(table, namespace, name,
                stops && typed_is_set(&item->vm->status.run) ? "stop" : "stay", NULL, reasons);
    else if (item->action == DRAIN_MIGRATE)
        add_row(table, namespace, name, target ? "move" : "fail", target,
                target ? migration_op_describe_mode(operation) : reasons);
    else if (item->action == DRAIN_AWAIT_OUTGOING)
        add_row(table, namespace, name, "wait", target, "it is already migrating away");
    else
        add_row(table, namespace, name, "wait", NULL,
                item->migration ? "it is still arriving, and is migrated afterwards"
                                : "its last migration has not ended yet");
}

void drain_plan_print(const GPtrArray *plan, gboolean stops)
{
    g_autoptr(Table) table = table_new();
    add_row(table, "NAMESPACE", "NAME", "ACTION", "TARGET", "DETAIL");
    for (guint i = 0; i < plan->len; i++)
        add_item_row(table, plan->pdata[i], stops);
    if (plan->len)
        table_print(table, "");
    else
        say("The host has no VMs.");
}
