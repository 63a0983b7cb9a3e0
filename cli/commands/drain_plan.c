#include "cli/commands/drain_plan.h"

#include "base/error.h"
#include "cli/common/interrupt.h"
#include "cli/common/migration.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

static void item_free(gpointer data)
{
    DrainItem *item = data;
    json_decref(item->vm);
    json_decref(item->operation);
    json_decref(item->migration);
    g_free(item);
}

static DrainItem *add_item(GPtrArray *plan, json_t *vm)
{
    DrainItem *item = g_new(DrainItem, 1);
    *item = (DrainItem){ DRAIN_AWAIT_SETTLED, json_incref(vm) };
    g_ptr_array_add(plan, item);
    return item;
}

static gboolean blocks_every_target(const json_t *blocker)
{
    return !json_at(blocker, "host") && !json_is_true(json_at(blocker, "transient"));
}

static gboolean must_stay(const json_t *operation)
{
    size_t i;
    json_t *blocker;
    json_array_foreach (json_at(operation, "status.obstacles"), i, blocker)
        if (blocks_every_target(blocker))
            return TRUE;
    return FALSE;
}

static gboolean choose_action(Client *client, DrainItem *item, const json_t *operations,
                              const char *to, GError **error)
{
    g_autoptr(json_t) unfinished = migration_op_list_unfinished(operations, item->vm);
    item->operation = json_incref(json_array_get(unfinished, 0));
    if (item->operation)
        item->action = DRAIN_AWAIT_OUTGOING;
    if (item->operation || json_text_is(item->vm, "status.phase", "Migrating"))
        return TRUE;
    if (interrupt_is_pending())
        return fail(error, ERROR_FAILED, "interrupted");

    g_autoptr(json_t) wanted = migration_op_new("Evict", item->vm, to);
    item->operation = migration_op_submit(client, wanted, TRUE, error);
    item->action = must_stay(item->operation) ? DRAIN_STAY : DRAIN_MIGRATE;
    return item->operation != NULL;
}

gboolean drain_plan_is_incoming(const json_t *migration)
{
    return json_text_is(migration, "status.step", "Receiving") ||
           json_text_is(migration, "status.step", "Starting");
}

static void add_incoming(GPtrArray *plan, const json_t *migrations, GHashTable *listed)
{
    size_t i;
    json_t *migration;
    json_array_foreach (migrations, i, migration) {
        if (!drain_plan_is_incoming(migration))
            continue;
        g_autoptr(json_t) vm = object_new(KIND_VM, json_text_at(migration, "spec.namespace"),
                                          json_text_at(migration, "spec.virtualMachineName"));
        add_item(plan, vm)->migration = json_incref(migration);
        g_hash_table_add(listed, object_key(vm));
    }
}

GPtrArray *drain_plan(Client *client, const char *to, GHashTable *done, GError **error)
{
    /* List in this order, so that a VM that migrates in meanwhile is in at least one list. */
    g_autoptr(json_t) migrations = targets_list(client, KIND_MIGRATION, NULL, error);
    g_autoptr(json_t) operations =
        migrations ? targets_list(client, KIND_VM_OPERATION, NULL, error) : NULL;
    g_autoptr(json_t) machines = operations ? targets_list(client, KIND_VM, NULL, error) : NULL;
    if (!machines)
        return NULL;

    g_autoptr(GPtrArray) plan = g_ptr_array_new_with_free_func(item_free);
    g_autoptr(GHashTable) incoming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_incoming(plan, migrations, incoming);
    size_t i;
    json_t *vm;
    json_array_foreach (machines, i, vm) {
        g_autofree char *key = object_key(vm);
        if (!object_is_deleting(vm) && !g_hash_table_contains(done, key) &&
            !g_hash_table_contains(incoming, key) &&
            !choose_action(client, add_item(plan, vm), operations, to, error))
            return NULL;
    }
    return g_steal_pointer(&plan);
}

char *drain_plan_reasons(const json_t *operation)
{
    g_autoptr(json_t) reasons = json_array();
    gboolean stays = must_stay(operation);
    size_t i;
    json_t *blocker;
    json_array_foreach (json_at(operation, "status.obstacles"), i, blocker) {
        g_autofree char *text = stays ? g_strdup_printf("%s (%s)", json_text_at(blocker, "message"),
                                                        json_text_at(blocker, "reason"))
                                      : migration_op_describe_blocker(blocker);
        if (!stays || blocks_every_target(blocker))
            json_array_append_new(reasons, json_string(text));
    }
    return json_array_size(reasons) ? json_join_texts(reasons, "; ")
                                    : g_strdup(json_text_at(operation, "status.summary.message"));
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
    const char *target = json_text_at(item->operation, "status.migration.target");
    g_autofree char *reasons = drain_plan_reasons(item->operation);
    if (item->action == DRAIN_STAY)
        add_row(table, namespace, name, stops && json_at(item->vm, "status.run") ? "stop" : "stay",
                NULL, reasons);
    else if (item->action == DRAIN_MIGRATE)
        add_row(table, namespace, name, target ? "move" : "fail", target,
                target ? migration_op_describe_mode(item->operation) : reasons);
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
