/* cluster: several hosts under one Kubernetes cluster. */
#include "agent/runtime/journal.h"
#include "api/formats.h"
#include "cli/commands/cluster_verbs.h"
#include "cli/commands/commands.h"
#include "cli/common/cluster_config.h"
#include "cli/output/terminal.h"
#include "cluster/join.h"

enum {
    USUAL_HEARTBEAT_S = 10,
    /* Kubernetes takes a Node for silent after 40 s, or from 1.32 on after 50. */
    MAX_HEARTBEAT_S = 30,
};

static char *deckhouse_crds, *heartbeat;
static GStrv secrets_in;
static gboolean never_leads, yes;

// clang-format off
static const GOptionEntry own_flags[] = {
    { "deckhouse-crds", 0, 0, G_OPTION_ARG_FILENAME, &deckhouse_crds, "For manifests: whether to define Deckhouse's kinds (default: those that the cluster lacks)", "BOOL" },
    { "secrets-in", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &secrets_in, "For manifests: a namespace whose Secrets the hosts may read; may repeat", "NAME" },
    { "heartbeat", 0, 0, G_OPTION_ARG_FILENAME, &heartbeat, "For join: the time between renewals of its Leases (default: 10)", "SECONDS" },
    { "no-lead", 0, 0, G_OPTION_ARG_NONE, &never_leads, "For join: leave placing and groups to other hosts", NULL },
    { "yes", 0, 0, G_OPTION_ARG_NONE, &yes, "For fence: vouch that the host is off, without being asked", NULL },
    { 0 },
};
// clang-format on

static int print_manifests(const Options *options)
{
    gboolean defines = TRUE;
    if (!flag_parse_boolean("--deckhouse-crds", deckhouse_crds, &defines))
        return EXIT_USAGE;
    if (deckhouse_crds && options->kubeconfig)
        return say_usage("with --deckhouse-crds no cluster is asked; leave out --kubeconfig");
    for (char **name = secrets_in; name && *name; name++) {
        g_autofree char *fault = format_check("namespace", *name);
        if (fault)
            return say_usage("--secrets-in: %s", fault);
    }
    return cluster_print_manifests(options->kubeconfig, deckhouse_crds ? &defines : NULL,
                                   (const char *const *)secrets_in);
}

static int join(const Options *options)
{
    gint64 heartbeat_s = USUAL_HEARTBEAT_S;
    if (heartbeat &&
        !g_ascii_string_to_signed(heartbeat, 10, 1, MAX_HEARTBEAT_S, &heartbeat_s, NULL))
        return say_usage("--heartbeat takes a whole number of seconds from 1 to %d",
                         MAX_HEARTBEAT_S);
    if (!options->kubeconfig)
        return say_usage("join needs --kubeconfig");
    g_autoptr(GError) error = NULL;
    g_autoptr(Endpoint) cluster = cluster_config_read(options->kubeconfig, &error);
    if (!cluster)
        return say_failure(error);
    g_autoptr(Endpoint) agent = endpoint_of_socket(options_socket(options, DEFAULT_SOCKET));
    journal_setup();
    join_run(&(JoinSettings){ cluster, agent, (int)heartbeat_s, !never_leads });
    return EXIT_SUCCESS;
}

static const char *find_stray_flag(const Options *options, const char *verb)
{
    if (!g_str_equal(verb, "manifests") && (deckhouse_crds || secrets_in))
        return "--deckhouse-crds and --secrets-in are for manifests";
    if (!g_str_equal(verb, "join") && (heartbeat || never_leads || options->socket))
        return "--heartbeat, --no-lead and --socket are for join";
    return yes && !g_str_equal(verb, "fence") ? "--yes is for fence" : NULL;
}

static int run_cluster(const Options *options)
{
    char **words = options->arguments;
    guint count = words ? g_strv_length(words) : 0;
    if (!(count == 1 && g_strv_contains((const char *[]){ "manifests", "join", NULL }, words[0])) &&
        !(count == 2 && g_str_equal(words[0], "fence")))
        return say_usage("it takes: %s", cluster_command.arguments);
    const char *stray = find_stray_flag(options, words[0]);
    if (stray)
        return say_usage("%s", stray);
    if (count == 1)
        return g_str_equal(words[0], "join") ? join(options) : print_manifests(options);

    g_autofree char *fault = format_check("name", words[1]);
    return fault ? say_usage("fence takes the name of a host: %s", fault)
                 : cluster_fence(options->kubeconfig, words[1], yes);
}

const Command cluster_command = {
    .name = "cluster",
    .arguments = "manifests | join | fence HOST",
    .summary = "Let a Kubernetes cluster place instances on several hosts.\n"
               "manifests prints the CRDs and roles that the cluster needs.\n"
               "join makes this host a Node, and runs what is placed on it, until SIGTERM.\n"
               "The machines run on without it. dvpnode-cluster.service calls it.\n"
               "fence has the instances of a silent host made anew elsewhere, with new disks.\n"
               "That is only for a host that is off: else they run twice.",
    .examples = "  dvpnode cluster manifests | kubectl apply -f -\n"
                "  dvpnode cluster join --kubeconfig /etc/dvpnode/kubeconfig\n"
                "  dvpnode cluster fence host-b\n",
    .flags = "kubeconfig socket",
    .own_flags = own_flags,
    .run = run_cluster,
};
