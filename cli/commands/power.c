/* dvpnode start, stop and restart: each creates a VirtualMachineOperation and waits for it. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/operation.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

static gboolean has_ended(const Object *operation, gpointer explained, GError **error)
{
    if (!operation)
        return !fail(error, ERROR_FAILED, "the operation was deleted before it ended");
    const OperationStatus *status = &as_operation(operation)->status;
    const char *message = status->summary.message, *tip = status->summary.tip;
    if (status->phase == PHASE_COMPLETED)
        return TRUE;
    if (status->finished_at)
        return !fail(error, ERROR_FAILED, "%s%s%s", message, tip ? ". " : "", tip ? tip : "");

    if (tip && !*(gboolean *)explained)
        say("waiting: %s", message);
    *(gboolean *)explained |= tip != NULL;
    return FALSE;
}

static Object *create_operation(Client *client, const Options *options, OperationType type,
                                const char *name, GError **error)
{
    g_autoptr(Vm) vm =
        as_vm(client_get_object(client, KIND_VM, options_namespace(options), name, error));
    if (!vm)
        return NULL;
    g_autoptr(Operation) operation = operation_new(type, vm);
    optional_set(&operation->spec, force, options->force);
    return client_create_object(client, operation, FALSE, error);
}

static int run_operations(const Options *options, OperationType type, const char *outcome)
{
    gint64 deadline_us = 0;
    gboolean waits = TRUE;
    g_auto(GStrv) names = targets_machine_names(options);
    if (!names || !options_wait(options, &waits) || !options_deadline(options, "10m", &deadline_us))
        return EXIT_USAGE;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GPtrArray) operations = object_array_new();
    int status = EXIT_SUCCESS;
    for (char **name = names; *name; name++) {
        g_autoptr(GError) error = NULL;
        Object *operation = create_operation(client, options, type, *name, &error);
        if (operation)
            g_ptr_array_add(operations, operation);
        else
            status = say_failure(error);
    }

    for (guint i = 0; i < operations->len; i++) {
        const Operation *operation = operations->pdata[i];
        g_autoptr(GError) error = NULL;
        g_autofree char *label = object_label(operation);
        if (!waits)
            print_line("%s created", label);
        else if (await_object(client, operation, has_ended, &(gboolean){ FALSE }, deadline_us,
                              &error))
            print_line("virtualmachine/%s %s", operation->spec.virtual_machine_name, outcome);
        else
            status = say_failure(error);
    }
    return status;
}

static int start(const Options *options)
{
    return run_operations(options, OPERATION_TYPE_START, "started");
}

static int stop(const Options *options)
{
    return run_operations(options, OPERATION_TYPE_STOP, "stopped");
}

static int restart(const Options *options)
{
    return run_operations(options, OPERATION_TYPE_RESTART, "restarted");
}

const Command start_command = {
    .name = "start",
    .arguments = "NAME...",
    .summary =
        "Start VMs, and wait until they are running.\n"
        "An instance's VM has the instance's name. The run policy AlwaysOff forbids a start.",
    .examples = "  dvpnode start worker-1\n",
    .flags = "namespace wait timeout socket",
    .run = start,
};

const Command stop_command = {
    .name = "stop",
    .arguments = "NAME...",
    .summary = "Stop VMs, and wait until they are off.\n"
               "The guest is asked to shut down, and is powered off after its grace period.\n"
               "The run policy AlwaysOn forbids a stop.",
    .examples = "  dvpnode stop worker-1\n"
                "  dvpnode stop worker-1 --force\n",
    .flags = "namespace force wait timeout socket",
    .run = stop,
};

const Command restart_command = {
    .name = "restart",
    .arguments = "NAME...",
    .summary = "Stop VMs and start them again.\n"
               "This applies changes that require a restart. The run policy AlwaysOff forbids it.",
    .examples = "  dvpnode restart worker-1\n",
    .flags = "namespace force wait timeout socket",
    .run = restart,
};
