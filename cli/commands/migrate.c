/* dvpnode migrate: migrates one VM to a peer, does a dry run, or cancels a migration. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/interrupt.h"
#include "cli/common/migration.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

static gboolean force, safe, cancel;

// clang-format off
static const GOptionEntry own_flags[] = {
    { "force", 0, 0, G_OPTION_ARG_NONE, &force, "Throttle the guest if it cannot migrate otherwise", NULL },
    { "safe", 0, 0, G_OPTION_ARG_NONE, &safe, "Fail rather than throttle the guest", NULL },
    { "cancel", 0, 0, G_OPTION_ARG_NONE, &cancel, "Cancel the VM's migration", NULL },
    { 0 },
};
// clang-format on

static void print_blockers(const Operation *operation, void (*print)(const char *format, ...))
{
    list_foreach (blocker, &operation->status.obstacles) {
        g_autofree char *text = migration_op_describe_blocker(blocker);
        print("  %s", text);
    }
}

static int print_dry_run(const Operation *operation, const char *label)
{
    const char *target = operation->status.migration.target;
    if (target)
        print_line("%s would move to %s, %s", label, target, migration_op_describe_mode(operation));
    else
        print_line("%s cannot move:", label);
    print_blockers(operation, print_line);
    return target ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int print_result(const Operation *operation, const char *label)
{
    if (operation->status.phase == PHASE_COMPLETED) {
        g_autofree char *success = migration_op_describe_success(operation);
        print_line("%s %s", label, success);
        return EXIT_SUCCESS;
    }
    const char *tip = operation->status.summary.tip;
    if (operation->status.obstacles.len)
        say("error: %s cannot move:", label);
    else
        say("error: %s", operation->status.summary.message);
    print_blockers(operation, say);
    if (tip)
        say("%s", tip);
    return EXIT_FAILURE;
}

static int cancel_operations(Client *client, const GPtrArray *operations, const char *label,
                             gboolean waits, gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    for (guint i = 0; i < operations->len; i++)
        if (!migration_op_cancel(client, operations->pdata[i], &error))
            return say_failure(error);
    if (!waits) {
        print_line("%s: the cancellation is requested", label);
        return EXIT_SUCCESS;
    }

    MigrationResult result = MIGRATION_RESULT_UNKNOWN;
    for (guint i = 0; i < operations->len; i++) {
        MigrationResult latest =
            migration_op_await_cancelled(client, operations->pdata[i], deadline_us, &error);
        if (latest == MIGRATION_RESULT_UNKNOWN)
            return say_failure(error);
        /* Once one operation has migrated the VM, the others fail because the VM is gone. */
        result = result == MIGRATION_RESULT_MOVED ? result : latest;
    }
    print_line("%s %s", label, migration_op_describe_result(result));
    return result == MIGRATION_RESULT_STAYED ? EXIT_SUCCESS : EXIT_FAILURE;
}

static Vm *fetch(Client *client, const Vm *target, GError **error)
{
    return as_vm(
        client_get_object(client, KIND_VM, object_namespace(target), object_name(target), error));
}

static int cancel_migration(Client *client, const Vm *target, gboolean waits, gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *label = object_label(target);
    g_autoptr(GPtrArray) operations =
        client_list_objects(client, KIND_VM_OPERATION, object_namespace(target), &error);
    if (!operations)
        return say_failure(error);
    g_autoptr(GPtrArray) unfinished = migration_op_list_unfinished(operations, target);
    if (unfinished->len)
        return cancel_operations(client, unfinished, label, waits, deadline_us);

    g_autoptr(Vm) vm = fetch(client, target, &error);
    if (error_is(error, ERROR_NOT_FOUND) || (vm && object_is_deleting(vm)))
        say("error: %s is not on this host any more, or never was; it may have already moved",
            label);
    else if (!vm)
        say_failure(error);
    else if (vm->status.phase == PHASE_MIGRATING)
        say("error: %s has no operation here to cancel. Cancel an incoming migration on its "
            "source host. See: dvpnode get migrations",
            label);
    else {
        print_line("%s stays: it has no migration to cancel", label);
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}

static int await_result(Client *client, Operation *operation, const char *label, gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Operation) ended = migration_op_await(client, operation, deadline_us, &error);
    if (ended)
        return print_result(ended, label);
    if (interrupt_take()) {
        g_autoptr(GPtrArray) operations = g_ptr_array_new();
        g_ptr_array_add(operations, operation);
        say("Cancelling. Another Ctrl-C leaves without waiting for the outcome.");
        cancel_operations(client, operations, label, TRUE, deadline_us);
        return EXIT_FAILURE;
    }
    say_failure(error);
    if (!error_is(error, ERROR_NOT_FOUND))
        say("The migration is not cancelled. To do so: dvpnode migrate %s -n %s --cancel",
            operation->spec.virtual_machine_name, object_namespace(operation));
    return EXIT_FAILURE;
}

static int start_migration(Client *client, const Options *options, const Vm *target, gboolean waits,
                           gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Vm) vm = fetch(client, target, &error);
    if (!vm)
        return say_failure(error);
    g_autoptr(Operation) wanted = migration_op_new(OPERATION_TYPE_MIGRATE, vm, options->to);
    if (force || safe)
        optional_set(&wanted->spec, force, force);
    if (waits && !options->dry_run)
        interrupt_catch();
    g_autoptr(Operation) operation = migration_op_submit(client, wanted, options->dry_run, &error);
    if (!operation)
        return say_failure(error);

    g_autofree char *label = object_label(vm);
    if (options->dry_run)
        return print_dry_run(operation, label);
    if (waits)
        return await_result(client, operation, label, deadline_us);
    g_autofree char *operation_label = object_label(operation);
    print_line("%s created", operation_label);
    return EXIT_SUCCESS;
}

static int migrate(const Options *options)
{
    gint64 deadline_us = 0;
    gboolean waits = TRUE;
    g_autofree char *name = targets_machine_name(options);
    if (!name || !options_wait(options, &waits) ||
        !options_deadline(options, NO_TIME_LIMIT, &deadline_us))
        return EXIT_USAGE;
    if (force && safe)
        return say_usage("give only one of --force and --safe");
    if (cancel && (force || safe || options->to || options->dry_run))
        return say_usage("--cancel cannot be combined with --to, --force, --safe or --dry-run");

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(Vm) target = as_vm(object_new(KIND_VM, options_namespace(options), name));
    return cancel ? cancel_migration(client, target, waits, deadline_us)
                  : start_migration(client, options, target, waits, deadline_us);
}

const Command migrate_command = {
    .name = "migrate",
    .arguments = "NAME",
    .summary = "Migrate a VM to a peer, and wait until the migration has finished.\n"
               "A running VM is migrated live, and a stopped VM is copied cold.\n"
               "--force and --safe apply only if the VM's liveMigrationPolicy allows the choice.\n"
               "There is no default timeout. Ctrl-C cancels the migration; --timeout does not.",
    .examples = "  dvpnode migrate worker-1\n"
                "  dvpnode migrate worker-1 --to host-b --dry-run\n"
                "  dvpnode migrate worker-1 --cancel\n",
    .flags = "namespace to dry-run wait timeout socket",
    .own_flags = own_flags,
    .run = migrate,
};
