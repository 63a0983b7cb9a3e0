/* dvpnode peer: manages the hosts that VMs may migrate to and from. */
#include "api/formats.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/peer_add.h"
#include "cli/output/prompt.h"
#include "cli/output/terminal.h"
#include "client/objects.h"

static char *fingerprint;
static gboolean yes;

// clang-format off
static const GOptionEntry own_flags[] = {
    { "fingerprint", 0, 0, G_OPTION_ARG_FILENAME, &fingerprint, "For add: the fingerprint that the other host must have", "SUM" },
    { "yes", 0, 0, G_OPTION_ARG_NONE, &yes, "For fence: confirm that the host is off for good, without a prompt", NULL },
    { 0 },
};
// clang-format on

/* Runs `command` with the arguments "peers NAME". `name` may be NULL. */
static int run_on_peers(const Command *command, const Options *options, const char *name)
{
    Options peer_options = *options;
    peer_options.arguments = (char *[]){ "peers", (char *)name, NULL };
    return command->run(&peer_options);
}

static gboolean confirm_fence(Client *client, const char *name, GError **error)
{
    g_autoptr(GPtrArray) migrations = client_list_objects(client, KIND_MIGRATION, NULL, error);
    if (!migrations)
        return FALSE;
    say("By fencing, you confirm that %s is off and will never come back with its state.", name);
    say("Every migration with the peer is settled without it, and its requests are refused.");
    say("If the peer is still running, a VM may run on both hosts and corrupt shared disks.");
    for (guint i = 0; i < migrations->len; i++) {
        const Migration *migration = migrations->pdata[i];
        if (text_equal(migration->spec.peer, name))
            say("  This settles the migration of %s/%s.", migration->spec.namespace,
                migration->spec.virtual_machine_name);
    }
    if (yes)
        return TRUE;
    return prompt_is_possible()
               ? prompt_confirm("Is it off for good?", error)
               : fail(error, ERROR_INVALID, "make sure that %s is off, then give --yes", name);
}

static int fence(const Options *options, const char *name)
{
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(Object) peer = client_get_object(client, KIND_PEER, NULL, name, &error);
    if (!peer || !confirm_fence(client, name, &error))
        return say_failure(error);
    g_autoptr(json_t) patch = json_pack("{s:{s:b}}", "spec", "fenced", TRUE);
    g_autoptr(Object) fenced = client_patch_object(client, peer, patch, &error);
    if (!fenced)
        return say_failure(error);
    print_line("peer/%s fenced", name);
    return EXIT_SUCCESS;
}

static const char *find_misplaced_flag(const Options *options, const char *verb)
{
    return fingerprint && !g_str_equal(verb, "add")           ? "--fingerprint is for add"
           : yes && !g_str_equal(verb, "fence")               ? "--yes is for fence"
           : options->output && !g_str_equal(verb, "list")    ? "--output is for list"
           : options->timeout && !g_str_equal(verb, "remove") ? "--timeout is for remove"
                                                              : NULL;
}

static int run_peer(const Options *options)
{
    static const char *const with_argument[] = { "add", "remove", "fence", NULL };
    char **words = options->arguments;
    guint count = words ? g_strv_length(words) : 0;
    if (!(count == 1 && g_str_equal(words[0], "list")) &&
        !(count == 2 && g_strv_contains(with_argument, words[0])))
        return say_usage("it takes: %s", peer_command.arguments);
    const char *verb = words[0], *misplaced = find_misplaced_flag(options, verb);
    if (misplaced)
        return say_usage("%s", misplaced);
    if (g_str_equal(verb, "list"))
        return run_on_peers(&get_command, options, NULL);
    if (g_str_equal(verb, "add"))
        return peer_add(options, words[1], fingerprint);

    g_autofree char *cause = format_check("name", words[1]);
    if (cause)
        return say_usage("%s takes the name of a peer: %s", verb, cause);
    return g_str_equal(verb, "fence") ? fence(options, words[1])
                                      : run_on_peers(&delete_command, options, words[1]);
}

const Command peer_command = {
    .name = "peer",
    .arguments = "add HOST[:PORT] | list | remove NAME | fence NAME",
    .summary = "Pair this host with others, so that VMs can migrate.\n"
               "Run add on both hosts. It fetches the other's certificate and asks you to compare\n"
               "fingerprints, on a terminal or with --fingerprint.\n"
               "remove waits until every migration with the peer is settled.\n"
               "fence settles them without the peer. Fence only a host that is off and will never\n"
               "come back with its state; otherwise a VM may run on both hosts.",
    .examples = "  dvpnode peer add 10.0.0.2\n"
                "  dvpnode peer list -o wide\n"
                "  dvpnode peer remove host-b\n"
                "  dvpnode peer fence host-b\n",
    .flags = "output timeout socket",
    .own_flags = own_flags,
    .run = run_peer,
};
