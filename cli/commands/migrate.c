/* migrate: moves one machine to a peer, tries that out, or cancels it. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/interrupt.h"
#include "cli/common/migration.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

static gboolean force, safe, cancel;

// clang-format off
static const GOptionEntry own_flags[] = {
    { "force", 0, 0, G_OPTION_ARG_NONE, &force, "Slow the guest down if it cannot move otherwise", NULL },
    { "safe", 0, 0, G_OPTION_ARG_NONE, &safe, "Give up rather than slow the guest down", NULL },
    { "cancel", 0, 0, G_OPTION_ARG_NONE, &cancel, "Cancel the machine's migration", NULL },
    { 0 },
};
// clang-format on

static void list_blockers(const json_t *move, void (*print)(const char *format, ...))
{
    size_t i;
    json_t *blocker;
    json_array_foreach (json_at(move, "status.obstacles"), i, blocker) {
        g_autofree char *text = migration_op_describe_blocker(blocker);
        print("  %s", text);
    }
}

static int format_plan(const json_t *move, const char *label)
{
    const char *target = json_text_at(move, "status.migration.target");
    if (target)
        print_line("%s would move to %s, %s", label, target, migration_op_describe_mode(move));
    else
        print_line("%s cannot move:", label);
    list_blockers(move, print_line);
    return target ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int format_end(const json_t *move, const char *label)
{
    if (json_text_is(move, "status.phase", "Completed")) {
        g_autofree char *success = migration_op_describe_success(move);
        print_line("%s %s", label, success);
        return EXIT_SUCCESS;
    }
    const char *tip = json_text_at(move, "status.summary.tip");
    if (json_array_size(json_at(move, "status.obstacles")))
        say("error: %s cannot move:", label);
    else
        say("error: %s", json_text_at(move, "status.summary.message"));
    list_blockers(move, say);
    if (tip)
        say("%s", tip);
    return EXIT_FAILURE;
}

static int cancel_moves(Client *client, const json_t *moves, const char *label, gboolean waits,
                        gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    size_t i;
    json_t *move;
    json_array_foreach (moves, i, move)
        if (!migration_op_cancel(client, move, &error))
            return say_failure(error);
    if (!waits) {
        print_line("%s: the cancellation is requested", label);
        return EXIT_SUCCESS;
    }

    MigrationResult fate = MIGRATION_RESULT_UNKNOWN;
    json_array_foreach (moves, i, move) {
        MigrationResult latest = migration_op_await_cancelled(client, move, deadline_us, &error);
        if (latest == MIGRATION_RESULT_UNKNOWN)
            return say_failure(error);
        /* Once one has taken the machine away, the others fail for want of it. */
        fate = fate == MIGRATION_RESULT_MOVED ? fate : latest;
    }
    print_line("%s %s", label, migration_op_describe_result(fate));
    return fate == MIGRATION_RESULT_STAYED ? EXIT_SUCCESS : EXIT_FAILURE;
}

static json_t *fetch(Client *client, const json_t *target, GError **error)
{
    g_autofree char *path = object_path(target);
    return client_get(client, path, error);
}

static int cancel_machine(Client *client, const json_t *target, gboolean waits, gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *label = object_label(target);
    g_autoptr(json_t) operations =
        targets_list(client, KIND_VM_OPERATION, object_namespace(target), &error);
    if (!operations)
        return say_failure(error);
    g_autoptr(json_t) moves = migration_op_list_unfinished(operations, target);
    if (json_array_size(moves))
        return cancel_moves(client, moves, label, waits, deadline_us);

    g_autoptr(json_t) vm = fetch(client, target, &error);
    if (error_is(error, ERROR_NOT_FOUND) || (vm && object_is_deleting(vm)))
        say("error: %s is not on this host any more, or never was; it may have already moved",
            label);
    else if (!vm)
        say_failure(error);
    else if (json_text_is(vm, "status.phase", "Migrating"))
        say("error: %s has no operation here to cancel. One that is arriving is cancelled on the "
            "host that it comes from. See: dvpnode get migrations",
            label);
    else {
        print_line("%s stays: it has no migration to cancel", label);
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}

static int await_end(Client *client, json_t *move, const char *label, gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) ended = migration_op_await(client, move, deadline_us, &error);
    if (ended)
        return format_end(ended, label);
    if (interrupt_take()) {
        g_autoptr(json_t) moves = json_pack("[O]", move);
        say("Cancelling. Another Ctrl-C leaves without waiting for the outcome.");
        cancel_moves(client, moves, label, TRUE, deadline_us);
        return EXIT_FAILURE;
    }
    say_failure(error);
    if (!error_is(error, ERROR_NOT_FOUND))
        say("The migration is not cancelled. To do so: dvpnode migrate %s -n %s --cancel",
            json_text_at(move, "spec.virtualMachineName"), object_namespace(move));
    return EXIT_FAILURE;
}

static int move_machine(Client *client, const Options *options, const json_t *target,
                        gboolean waits, gint64 deadline_us)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) vm = fetch(client, target, &error);
    if (!vm)
        return say_failure(error);
    g_autoptr(json_t) wanted = migration_op_new("Migrate", vm, options->to);
    if (force || safe)
        json_put(wanted, "spec.force", json_boolean(force));
    if (waits && !options->dry_run)
        interrupt_catch();
    g_autoptr(json_t) move = migration_op_submit(client, wanted, options->dry_run, &error);
    if (!move)
        return say_failure(error);

    g_autofree char *label = object_label(vm);
    if (options->dry_run)
        return format_plan(move, label);
    if (waits)
        return await_end(client, move, label, deadline_us);
    g_autofree char *operation = object_label(move);
    print_line("%s created", operation);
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
        return say_usage("--cancel does not go with --to, --force, --safe or --dry-run");

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(json_t) target = object_new(KIND_VM, options_namespace(options), name);
    return cancel ? cancel_machine(client, target, waits, deadline_us)
                  : move_machine(client, options, target, waits, deadline_us);
}

const Command migrate_command = {
    .name = "migrate",
    .arguments = "NAME",
    .summary = "Move a virtual machine to a peer, and wait until it is there.\n"
               "One that runs moves live, and one that is off as a cold copy.\n"
               "--force and --safe count where its liveMigrationPolicy leaves the choice.\n"
               "It waits with no time limit. Ctrl-C cancels the migration; --timeout does not.",
    .examples = "  dvpnode migrate worker-1\n"
                "  dvpnode migrate worker-1 --to host-b --dry-run\n"
                "  dvpnode migrate worker-1 --cancel\n",
    .flags = "namespace to dry-run wait timeout socket",
    .own_flags = own_flags,
    .run = migrate,
};
