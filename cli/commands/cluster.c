/* dvpnode cluster: puts several hosts under one Kubernetes cluster. */
#include "agent/runtime/journal.h"
#include "api/formats.h"
#include "cli/commands/cluster_verbs.h"
#include "cli/commands/commands.h"
#include "cli/common/cluster_config.h"
#include "cli/output/terminal.h"
#include "cluster/join.h"

enum {
    DEFAULT_HEARTBEAT_S = 10,
    /* Kubernetes considers a Node unresponsive after 40 s, or 50 s since version 1.32. */
    MAX_HEARTBEAT_S = 30,
};

static char *deckhouse_crds, *heartbeat;
static GStrv secrets_in;
static gboolean no_lead, yes;

// clang-format off
static const GOptionEntry own_flags[] = {
    { "deckhouse-crds", 0, 0, G_OPTION_ARG_FILENAME, &deckhouse_crds, "For manifests: whether to define Deckhouse's kinds (default: those that the cluster lacks)", "BOOL" },
    { "secrets-in", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &secrets_in, "For manifests: a namespace whose Secrets the hosts may read; may repeat", "NAME" },
    { "heartbeat", 0, 0, G_OPTION_ARG_FILENAME, &heartbeat, "For join: the interval between Lease renewals (default: 10)", "SECONDS" },
    { "no-lead", 0, 0, G_OPTION_ARG_NONE, &no_lead, "For join: never become the leader, which places instances and runs groups", NULL },
    { "yes", 0, 0, G_OPTION_ARG_NONE, &yes, "For fence: confirm that the host is off, without a prompt", NULL },
    { 0 },
};
// clang-format on

static int print_manifests(const Options *options)
{
    gboolean with_deckhouse = TRUE;
    if (!flag_parse_boolean("--deckhouse-crds", deckhouse_crds, &with_deckhouse))
        return EXIT_USAGE;
    if (deckhouse_crds && options->kubeconfig)
        return say_usage(
            "with --deckhouse-crds the cluster is not queried; leave out --kubeconfig");
    for (char **name = secrets_in; name && *name; name++) {
        g_autofree char *cause = format_check("namespace", *name);
        if (cause)
            return say_usage("--secrets-in: %s", cause);
    }
    return cluster_print_manifests(options->kubeconfig, deckhouse_crds ? &with_deckhouse : NULL,
                                   (const char *const *)secrets_in);
}

static int join(const Options *options)
{
    gint64 heartbeat_s = DEFAULT_HEARTBEAT_S;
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
    join_run(&(JoinSettings){ cluster, agent, (int)heartbeat_s, !no_lead });
    return EXIT_SUCCESS;
}

static const char *find_misplaced_flag(const Options *options, const char *verb)
{
    if (!g_str_equal(verb, "manifests") && (deckhouse_crds || secrets_in))
        return "--deckhouse-crds and --secrets-in are for manifests";
    if (!g_str_equal(verb, "join") && (heartbeat || no_lead || options->socket))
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
    const char *misplaced = find_misplaced_flag(options, words[0]);
    if (misplaced)
        return say_usage("%s", misplaced);
    if (count == 1)
        return g_str_equal(words[0], "join") ? join(options) : print_manifests(options);

    g_autofree char *cause = format_check("name", words[1]);
    return cause ? say_usage("fence takes the name of a host: %s", cause)
                 : cluster_fence(options->kubeconfig, words[1], yes);
}

const Command cluster_command = {
    .name = "cluster",
    .arguments = "manifests | join | fence HOST",
    .summary = "Let a Kubernetes cluster place instances on several hosts.\n"
               "manifests prints the CRDs and roles that the cluster needs.\n"
               "join runs the node controller until SIGTERM. It registers this host as a Node\n"
               "and runs the instances that are placed on it.\n"
               "dvpnode-cluster.service runs join. VMs keep running while it is stopped.\n"
               "fence recreates the instances of an unresponsive host elsewhere, with new disks.\n"
               "Fence only a host that is off, or its instances will run twice.",
    .examples = "  dvpnode cluster manifests | kubectl apply -f -\n"
                "  dvpnode cluster join --kubeconfig /etc/dvpnode/kubeconfig\n"
                "  dvpnode cluster fence host-b\n",
    .flags = "kubeconfig socket",
    .own_flags = own_flags,
    .run = run_cluster,
};
