/* dvpnode drain: cordons the host, and migrates every VM that may migrate. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/commands/drain_cluster.h"
#include "cli/commands/drain_plan.h"
#include "cli/commands/drain_stop.h"
#include "cli/common/await.h"
#include "cli/common/cluster_config.h"
#include "cli/common/host.h"
#include "cli/common/interrupt.h"
#include "cli/common/migration.h"
#include "cli/output/terminal.h"

static gboolean stop;

static const GOptionEntry own_flags[] = {
    { "stop", 0, 0, G_OPTION_ARG_NONE, &stop, "Stop the VMs that may not migrate", NULL },
    { 0 },
};

typedef struct {
    Client *client;
    Remote *cluster; /* NULL unless the cluster's scheduler chooses the targets. */
    const char *to;
    gint64 deadline_us;
    GHashTable *done;      /* The keys of the VMs that have been handled. */
    GPtrArray *operations; /* Operations that this drain created and has not seen finish. */
    int failures;
} Drain;

static void print_outcome(const Operation *operation, const char *outcome, const char *cause)
{
    g_autofree char *name = object_arguments_for(&kinds[KIND_VM], object_namespace(operation),
                                                 operation->spec.virtual_machine_name);
    print_line("%s %s%s", name, outcome, cause ? cause : "");
}

static gboolean print_if_migrated(const Operation *operation)
{
    if (!operation || operation->status.phase != PHASE_COMPLETED)
        return FALSE;
    g_autofree char *success = migration_op_describe_success(operation);
    print_outcome(operation, success, NULL);
    return TRUE;
}

static gboolean start_item(Drain *drain, const DrainItem *item, GError **error)
{
    if (item->action != DRAIN_STAY && item->action != DRAIN_MIGRATE)
        return TRUE;
    g_hash_table_add(drain->done, object_key(item->vm));
    if (item->action == DRAIN_STAY) {
        g_autofree char *reasons = drain_plan_reasons(item->operation);
        print_outcome(item->operation, "stays: ", reasons);
        return TRUE;
    }
    g_autofree char *chosen = NULL;
    if (drain->cluster && !drain_cluster_choose(drain->cluster, drain->client, item,
                                                drain->deadline_us, &chosen, error)) {
        if (!error_is(*error, ERROR_INVALID))
            return FALSE;
        print_outcome(item->operation, "failed: ", (*error)->message);
        g_clear_error(error);
        drain->failures++;
        return TRUE;
    }
    g_autoptr(Operation) wanted =
        migration_op_new(OPERATION_TYPE_EVICT, item->vm, chosen ? chosen : drain->to);
    Operation *operation = migration_op_submit(drain->client, wanted, FALSE, error);
    if (operation)
        g_ptr_array_add(drain->operations, operation);
    return operation != NULL;
}

/* Waits for an operation to finish. `ended` stays NULL if the operation was deleted. */
static gboolean await_operation(const Drain *drain, const Operation *operation, Operation **ended,
                                GError **error)
{
    g_autoptr(GError) cause = NULL;
    *ended = migration_op_await(drain->client, operation, drain->deadline_us, &cause);
    if (*ended || error_is(cause, ERROR_NOT_FOUND))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

static gboolean await_own_operation(Drain *drain, const Operation *operation, GError **error)
{
    g_autoptr(Operation) ended = NULL;
    if (!await_operation(drain, operation, &ended, error))
        return FALSE;
    if (print_if_migrated(ended))
        return TRUE;

    MigrationResult result =
        ended ? MIGRATION_RESULT_STAYED
              : migration_op_await_cancelled(drain->client, operation, drain->deadline_us, error);
    g_autofree char *reasons = ended ? drain_plan_reasons(ended) : NULL;
    if (result == MIGRATION_RESULT_STAYED) {
        print_outcome(operation, "failed: ", ended ? reasons : "its operation was deleted");
        drain->failures++;
    } else if (result != MIGRATION_RESULT_UNKNOWN) {
        print_outcome(operation, migration_op_describe_result(result), NULL);
    }
    return result != MIGRATION_RESULT_UNKNOWN;
}

/* `object` is a VM or its incoming Migration. */
static gboolean is_settled(const Object *object, gpointer data, GError **error G_GNUC_UNUSED)
{
    Object **before = data;
    gboolean is_incoming = object_kind(object) == &kinds[KIND_MIGRATION] &&
                           drain_plan_is_incoming(as_migration(object));
    if (!object || (object->status.phase != PHASE_MIGRATING && !is_incoming))
        return TRUE;
    await_print_tip(object, *before);
    object_unref(*before);
    *before = object_ref(object);
    return FALSE;
}

static gboolean await_settled(const Drain *drain, const DrainItem *item, GError **error)
{
    g_autoptr(Object) before = NULL;
    const Object *awaited = item->migration ? as_object(item->migration) : as_object(item->vm);
    return item->action != DRAIN_AWAIT_SETTLED ||
           await_object(drain->client, awaited, is_settled, &before, drain->deadline_us, error);
}

static gboolean await_outgoing(const Drain *drain, const DrainItem *item, GError **error)
{
    g_autoptr(Operation) ended = NULL;
    if (item->action == DRAIN_AWAIT_OUTGOING &&
        !await_operation(drain, item->operation, &ended, error))
        return FALSE;
    print_if_migrated(ended);
    return TRUE;
}

/* If an awaited VM is still on the host afterwards, the next plan includes it. */
static gboolean execute_plan(Drain *drain, const GPtrArray *plan, GError **error)
{
    interrupt_catch();
    for (guint i = 0; i < plan->len && !interrupt_is_pending(); i++)
        if (!start_item(drain, plan->pdata[i], error))
            return FALSE;
    /* Migrations that were requested before the drain are ahead in the queue. */
    for (guint i = 0; i < plan->len; i++)
        if (!await_outgoing(drain, plan->pdata[i], error))
            return FALSE;
    for (; drain->operations->len; g_ptr_array_remove_index(drain->operations, 0))
        if (!await_own_operation(drain, drain->operations->pdata[0], error))
            return FALSE;
    for (guint i = 0; i < plan->len; i++)
        if (!await_settled(drain, plan->pdata[i], error))
            return FALSE;
    return TRUE;
}

/* Replans until the plan is empty, so that --stop never stops a VM that could migrate. */
static gboolean migrate_all(Drain *drain, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) plan = drain_plan(drain->client, drain->to, drain->done, error);
        if (!plan)
            return FALSE;
        if (interrupt_is_pending())
            return fail(error, ERROR_FAILED, "interrupted");
        if (!plan->len)
            return TRUE;
        if (!execute_plan(drain, plan, error))
            return FALSE;
    }
}

static void cancel_own_operations(const Drain *drain)
{
    say("Cancelling. Another Ctrl-C leaves without waiting for the outcome.");
    g_autoptr(GPtrArray) cancelled = g_ptr_array_new();
    /* Cancel in reverse order, so that no queued migration gets the slot of a cancelled one. */
    for (guint i = drain->operations->len; i-- > 0;) {
        g_autoptr(GError) error = NULL;
        if (migration_op_cancel(drain->client, drain->operations->pdata[i], &error))
            g_ptr_array_insert(cancelled, 0, drain->operations->pdata[i]);
        else
            say_failure(error);
    }
    for (guint i = 0; i < cancelled->len; i++) {
        const Operation *operation = cancelled->pdata[i];
        g_autoptr(GError) error = NULL;
        MigrationResult result =
            migration_op_await_cancelled(drain->client, operation, drain->deadline_us, &error);
        if (result == MIGRATION_RESULT_UNKNOWN)
            say_failure(error);
        else
            print_outcome(operation, migration_op_describe_result(result), NULL);
    }
}

static int abort_drain(const Drain *drain, const GError *error)
{
    gboolean has_operations = drain->operations->len > 0;
    if (has_operations && interrupt_take()) {
        cancel_own_operations(drain);
    } else {
        say_failure(error);
        if (has_operations)
            say("The migrations are not cancelled. See: dvpnode get vmop -A");
    }
    say("The host stays cordoned. To undo that: dvpnode uncordon");
    return EXIT_FAILURE;
}

static int drain_host(Drain *drain)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Host) host = host_cordon(drain->client, &error);
    if (!host)
        return say_failure(error);
    print_line("host/%s cordoned", object_name(host));
    if (!migrate_all(drain, &error))
        return abort_drain(drain, error);
    if (drain->failures) {
        say("error: host/%s is not drained: %d %s failed%s", object_name(host), drain->failures,
            drain->failures == 1 ? "migration" : "migrations",
            stop ? ", so no VM was stopped" : "");
        return EXIT_FAILURE;
    }

    int running = drain_stop(drain->client, stop, drain->deadline_us, &error);
    if (running < 0)
        return abort_drain(drain, error);
    if (running)
        say("error: host/%s is not drained: %d %s left running%s", object_name(host), running,
            running == 1 ? "VM is" : "VMs are",
            stop ? "" : "; --stop stops those that may not migrate");
    else
        print_line("host/%s drained", object_name(host));
    return running ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* With a misspelt peer name no VM could migrate, and --stop would stop them all. */
static gboolean check_peer(Client *client, const char *name, GError **error)
{
    g_autoptr(Peer) peer = as_peer(client_get_object(client, KIND_PEER, NULL, name, error));
    if (error_is(*error, ERROR_NOT_FOUND)) {
        g_clear_error(error);
        return fail(error, ERROR_NOT_FOUND, "%s is not a peer. See: dvpnode peer list", name);
    }
    if (peer && peer->spec.fenced)
        return fail(error, ERROR_INVALID, "peer/%s is fenced, and accepts no VMs", name);
    return peer != NULL;
}

static int run_drain(const Options *options)
{
    gint64 deadline_us = 0;
    if (!options_deadline(options, NO_TIME_LIMIT, &deadline_us))
        return EXIT_USAGE;
    if (options->kubeconfig && (options->to || options->dry_run))
        return say_usage(
            "--kubeconfig cannot be combined with --to or --dry-run, as the scheduler then "
            "chooses the target by reserving capacity");
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(Endpoint) endpoint =
        options->kubeconfig ? cluster_config_read(options->kubeconfig, &error) : NULL;
    if (error)
        return say_failure(error);
    g_autoptr(Remote) cluster = endpoint ? remote_new(endpoint) : NULL;
    if (options->to && !check_peer(client, options->to, &error))
        return say_failure(error);

    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) operations = object_array_new();
    if (!options->dry_run)
        return drain_host(&(Drain){ client, cluster, options->to, deadline_us, done, operations });
    g_autoptr(GPtrArray) plan = drain_plan(client, options->to, done, &error);
    if (!plan)
        return say_failure(error);
    drain_plan_print(plan, stop);
    return EXIT_SUCCESS;
}

const Command drain_command = {
    .name = "drain",
    .summary = "Cordon this host, and migrate its VMs to its peers.\n"
               "VMs that may not migrate, because of their GPUs or policy, stay and are listed.\n"
               "--stop stops them until `dvpnode uncordon`, but only if no migration failed.\n"
               "With --kubeconfig, the cluster's scheduler chooses where its instances go.\n"
               "The drain succeeds if no migration failed and no VM is left running.\n"
               "There is no default timeout. Ctrl-C cancels the migrations; --timeout does not.",
    .examples = "  dvpnode drain --dry-run\n"
                "  dvpnode drain --to host-b --stop\n",
    .flags = "to kubeconfig dry-run timeout socket",
    .own_flags = own_flags,
    .run = run_drain,
};
