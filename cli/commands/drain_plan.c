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
    json_decref(item->move);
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

static gboolean binds(const json_t *blocker)
{
    return !json_at(blocker, "host") && !json_is_true(json_at(blocker, "transient"));
}

static gboolean must_stay(const json_t *move)
{
    size_t i;
    json_t *blocker;
    json_array_foreach (json_at(move, "status.obstacles"), i, blocker)
        if (binds(blocker))
            return TRUE;
    return FALSE;
}

static gboolean choose_course(Client *client, DrainItem *item, const json_t *operations,
                              const char *to, GError **error)
{
    g_autoptr(json_t) open = migration_op_list_unfinished(operations, item->vm);
    item->move = json_incref(json_array_get(open, 0));
    if (item->move)
        item->action = DRAIN_AWAIT_OUTGOING;
    if (item->move || json_text_is(item->vm, "status.phase", "Migrating"))
        return TRUE;
    if (interrupt_is_pending())
        return fail(error, ERROR_FAILED, "interrupted");

    g_autoptr(json_t) wanted = migration_op_new("Evict", item->vm, to);
    item->move = migration_op_submit(client, wanted, TRUE, error);
    item->action = must_stay(item->move) ? DRAIN_STAY : DRAIN_MIGRATE;
    return item->move != NULL;
}

gboolean drain_plan_is_incoming(const json_t *migration)
{
    return json_text_is(migration, "status.step", "Receiving") ||
           json_text_is(migration, "status.step", "Starting");
}

static void add_arrivals(GPtrArray *plan, const json_t *migrations, GHashTable *listed)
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
    /* In this order, a machine that arrives meanwhile is in one list or the other. */
    g_autoptr(json_t) migrations = targets_list(client, KIND_MIGRATION, NULL, error);
    g_autoptr(json_t) operations =
        migrations ? targets_list(client, KIND_VM_OPERATION, NULL, error) : NULL;
    g_autoptr(json_t) machines = operations ? targets_list(client, KIND_VM, NULL, error) : NULL;
    if (!machines)
        return NULL;

    g_autoptr(GPtrArray) plan = g_ptr_array_new_with_free_func(item_free);
    g_autoptr(GHashTable) arriving = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_arrivals(plan, migrations, arriving);
    size_t i;
    json_t *vm;
    json_array_foreach (machines, i, vm) {
        g_autofree char *key = object_key(vm);
        if (!object_is_deleting(vm) && !g_hash_table_contains(done, key) &&
            !g_hash_table_contains(arriving, key) &&
            !choose_course(client, add_item(plan, vm), operations, to, error))
            return NULL;
    }
    return g_steal_pointer(&plan);
}

char *drain_plan_reasons(const json_t *move)
{
    g_autoptr(json_t) reasons = json_array();
    gboolean stays = must_stay(move);
    size_t i;
    json_t *blocker;
    json_array_foreach (json_at(move, "status.obstacles"), i, blocker) {
        g_autofree char *text = stays ? g_strdup_printf("%s (%s)", json_text_at(blocker, "message"),
                                                        json_text_at(blocker, "reason"))
                                      : migration_op_describe_blocker(blocker);
        if (!stays || binds(blocker))
            json_array_append_new(reasons, json_string(text));
    }
    return json_array_size(reasons) ? json_join_texts(reasons, "; ")
                                    : g_strdup(json_text_at(move, "status.summary.message"));
}

static void add_row(Table *table, const char *namespace, const char *name, const char *action,
                    const char *target, const char *detail)
{
    const char *const cells[] = { namespace, name, action, target, detail };
    table_add_row(table);
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_add_cell(table, cells[i]);
}

static void print_item(Table *table, const DrainItem *item, gboolean stops)
{
    const char *namespace = object_namespace(item->vm), *name = object_name(item->vm);
    const char *target = json_text_at(item->move, "status.migration.target");
    g_autofree char *reasons = drain_plan_reasons(item->move);
    if (item->action == DRAIN_STAY)
        add_row(table, namespace, name, stops && json_at(item->vm, "status.run") ? "stop" : "stay",
                NULL, reasons);
    else if (item->action == DRAIN_MIGRATE)
        add_row(table, namespace, name, target ? "move" : "fail", target,
                target ? migration_op_describe_mode(item->move) : reasons);
    else if (item->action == DRAIN_AWAIT_OUTGOING)
        add_row(table, namespace, name, "wait", target, "it is moving away already");
    else
        add_row(table, namespace, name, "wait", NULL,
                item->migration ? "it is still arriving, and is moved afterwards"
                                : "its last migration has not ended yet");
}

void drain_plan_print(const GPtrArray *plan, gboolean stops)
{
    g_autoptr(Table) table = table_new();
    add_row(table, "NAMESPACE", "NAME", "ACTION", "TARGET", "DETAIL");
    for (guint i = 0; i < plan->len; i++)
        print_item(table, plan->pdata[i], stops);
    if (plan->len)
        table_print(table, "");
    else
        say("The host has no machines.");
}
