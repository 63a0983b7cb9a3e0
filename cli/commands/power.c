/* dvpnode start, stop and restart: each creates a VirtualMachineOperation and waits for it. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

static gboolean has_ended(const json_t *operation, gpointer explained, GError **error)
{
    json_t *summary = json_at(operation, "status.summary");
    const char *tip = json_text_at(summary, "tip");
    if (!operation)
        return !fail(error, ERROR_FAILED, "the operation was deleted before it ended");
    if (json_text_is(operation, "status.phase", "Completed"))
        return TRUE;
    if (json_at(operation, "status.finishedAt"))
        return !fail(error, ERROR_FAILED, "%s%s%s", json_text_at(summary, "message"),
                     tip ? ". " : "", tip ? tip : "");

    if (tip && !*(gboolean *)explained)
        say("waiting: %s", json_text_at(summary, "message"));
    *(gboolean *)explained |= tip != NULL;
    return FALSE;
}

static json_t *create_operation(Client *client, const Options *options, const char *type,
                                const char *name, GError **error)
{
    const char *namespace = options_namespace(options);
    g_autofree char *vm_path = kind_path(&kinds[KIND_VM], NULL, namespace, name);
    g_autoptr(json_t) vm = client_get(client, vm_path, error);
    if (!vm)
        return NULL;

    g_autofree char *verb = g_ascii_strdown(type, -1);
    g_autofree char *path = kind_path(&kinds[KIND_VM_OPERATION], NULL, namespace, NULL);
    g_autoptr(json_t) operation =
        json_pack("{s:{s:s+++}, s:{s:s, s:s, s:b}}", "metadata", "generateName", verb, "-", name,
                  "-", "spec", "virtualMachineName", name, "type", type, "force", options->force);
    return client_call(client, "POST", path, operation, NULL, error);
}

static int run_operations(const Options *options, const char *type, const char *outcome)
{
    gint64 deadline_us = 0;
    gboolean waits = TRUE;
    g_auto(GStrv) names = targets_machine_names(options);
    if (!names || !options_wait(options, &waits) || !options_deadline(options, "10m", &deadline_us))
        return EXIT_USAGE;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(json_t) operations = json_array();
    int status = EXIT_SUCCESS;
    for (char **name = names; *name; name++) {
        g_autoptr(GError) error = NULL;
        if (json_array_append_new(operations,
                                  create_operation(client, options, type, *name, &error)) != 0)
            status = say_failure(error);
    }

    size_t i;
    json_t *operation;
    json_array_foreach (operations, i, operation) {
        g_autoptr(GError) error = NULL;
        g_autofree char *label = object_label(operation);
        if (!waits)
            print_line("%s created", label);
        else if (await_object(client, operation, has_ended, &(gboolean){ FALSE }, deadline_us,
                              &error))
            print_line("virtualmachine/%s %s", json_text_at(operation, "spec.virtualMachineName"),
                       outcome);
        else
            status = say_failure(error);
    }
    return status;
}

static int start(const Options *options)
{
    return run_operations(options, "Start", "started");
}

static int stop(const Options *options)
{
    return run_operations(options, "Stop", "stopped");
}

static int restart(const Options *options)
{
    return run_operations(options, "Restart", "restarted");
}

const Command start_command = {
    .name = "start",
    .arguments = "NAME...",
    .summary =
        "Start virtual machines, and wait until they run.\n"
        "An instance's VM has the instance's name. The run policy AlwaysOff forbids a start.",
    .examples = "  dvpnode start worker-1\n",
    .flags = "namespace wait timeout socket",
    .run = start,
};

const Command stop_command = {
    .name = "stop",
    .arguments = "NAME...",
    .summary = "Stop virtual machines, and wait until they are off.\n"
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
    .summary = "Stop virtual machines and start them again.\n"
               "This applies changes that need a restart. The run policy AlwaysOff forbids it.",
    .examples = "  dvpnode restart worker-1\n",
    .flags = "namespace force wait timeout socket",
    .run = restart,
};
