/* dvpnode shutdown: stops every VM before the host goes down. */
#include "agent/host/shutdown.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/host.h"
#include "cli/output/terminal.h"

enum {
    /* An agent that hangs must not keep the host from going down. */
    CALL_TIMEOUT_S = 30,
    /* Time for the forced power-off after a grace period expires. */
    POWER_OFF_MARGIN_S = 60,
    /* A starting VM is shut down only once it has started, which can take minutes with GPUs. */
    START_TIMEOUT_S = 600,
};

static gboolean cancel;

static const GOptionEntry own_flags[] = {
    { "cancel", 0, 0, G_OPTION_ARG_NONE, &cancel, "Let the VMs start again", NULL },
    { 0 },
};

static gboolean annotate_host(Client *client, GError **error)
{
    g_autofree char *boot_id = shutdown_read_boot_id(error);
    g_autoptr(Host) host = boot_id ? host_fetch(client, error) : NULL;
    if (!host)
        return FALSE;
    g_autoptr(json_t) patch = json_pack("{s:{s:{s:s?}}}", "metadata", "annotations",
                                        SHUTDOWN_ANNOTATION, cancel ? NULL : boot_id);
    g_autoptr(Object) patched = client_patch_object(client, host, patch, error);
    return patched != NULL;
}

static gboolean is_off(const Object *vm, gpointer data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return !vm || !typed_is_set(&as_vm(vm)->status.run);
}

static int await_machines(Client *client, const GPtrArray *machines)
{
    gint64 start_us = g_get_monotonic_time();
    int status = EXIT_SUCCESS;
    for (guint i = 0; i < machines->len; i++) {
        const Vm *vm = machines->pdata[i];
        g_autoptr(GError) error = NULL;
        g_autofree char *name = object_arguments(vm);
        gint64 timeout_s = vm->spec.termination_grace_period_seconds + POWER_OFF_MARGIN_S +
                           (vm->status.phase == PHASE_STARTING ? START_TIMEOUT_S : 0);
        if (!typed_is_set(&vm->status.run))
            continue;
        if (object_is_paused(vm))
            say("warning: %s is paused by its annotation, and is left running", name);
        else if (await_object(client, vm, is_off, NULL, start_us + timeout_s * G_USEC_PER_SEC,
                              &error))
            print_line("%s stopped", name);
        else
            status = say_failure(error);
    }
    return status;
}

static int shut_down(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(options->config, &error);
    /* The systemd unit passes no flags, and must stop the VMs even if the default file is broken.
     */
    if (!config && config_named_path(options->config))
        return say_failure(error);
    g_clear_error(&error);
    g_autoptr(Client) client =
        client_new(options_socket(options, config ? config->socket : DEFAULT_SOCKET));
    client_set_timeout(client, CALL_TIMEOUT_S * 1000);
    if (!annotate_host(client, &error))
        return say_failure(error);
    if (cancel)
        return EXIT_SUCCESS;
    g_autoptr(GPtrArray) machines = client_list_objects(client, KIND_VM, NULL, &error);
    return machines ? await_machines(client, machines) : say_failure(error);
}

const Command shutdown_command = {
    .name = "shutdown",
    .summary = "Stop every VM, because the host is going down.\n"
               "This is not a manual stop: the run policies apply again after the next boot.\n"
               "dvpnode-guests.service runs this command. It does not shut the host down.",
    .examples = "  dvpnode shutdown\n"
                "  dvpnode shutdown --cancel\n",
    .flags = "socket config",
    .own_flags = own_flags,
    .run = shut_down,
};
