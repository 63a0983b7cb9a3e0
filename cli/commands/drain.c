/* drain: cordons the host, and moves away what may move. */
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
#include "cli/common/targets.h"
#include "cli/output/terminal.h"

static gboolean stop;

static const GOptionEntry own_flags[] = {
    { "stop", 0, 0, G_OPTION_ARG_NONE, &stop, "Stop the machines that may not move", NULL },
    { 0 },
};

typedef struct {
    Client *client;
    Remote *cluster; /* NULL unless its scheduler chooses. */
    const char *to;
    gint64 deadline_us;
    GHashTable *done; /* The keys of the machines that have been dealt with. */
    json_t *moves;    /* Those that it has made, and not yet seen the end of. */
    int failures;
} Drain;

static void format(const json_t *move, const char *outcome, const char *cause)
{
    g_autoptr(json_t) vm =
        object_new(KIND_VM, object_namespace(move), json_text_at(move, "spec.virtualMachineName"));
    g_autofree char *name = object_arguments(vm);
    print_line("%s %s%s", name, outcome, cause ? cause : "");
}

static gboolean format_if_moved(const json_t *move)
{
    if (!json_text_is(move, "status.phase", "Completed"))
        return FALSE;
    g_autofree char *success = migration_op_describe_success(move);
    format(move, success, NULL);
    return TRUE;
}

static gboolean begin(Drain *drain, const DrainItem *item, GError **error)
{
    if (item->action != DRAIN_STAY && item->action != DRAIN_MIGRATE)
        return TRUE;
    g_hash_table_add(drain->done, object_key(item->vm));
    if (item->action == DRAIN_STAY) {
        g_autofree char *reasons = drain_plan_reasons(item->move);
        format(item->move, "stays: ", reasons);
        return TRUE;
    }
    g_autofree char *chosen = NULL;
    if (drain->cluster && !drain_cluster_choose(drain->cluster, drain->client, item,
                                                drain->deadline_us, &chosen, error)) {
        if (!error_is(*error, ERROR_INVALID))
            return FALSE;
        format(item->move, "failed: ", (*error)->message);
        g_clear_error(error);
        drain->failures++;
        return TRUE;
    }
    g_autoptr(json_t) wanted = migration_op_new("Evict", item->vm, chosen ? chosen : drain->to);
    json_t *move = migration_op_submit(drain->client, wanted, FALSE, error);
    return json_array_append_new(drain->moves, move) == 0;
}

/* `ended` stays NULL if someone has deleted the operation. */
static gboolean await_move(const Drain *drain, const json_t *move, json_t **ended, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *ended = migration_op_await(drain->client, move, drain->deadline_us, &cause);
    if (*ended || error_is(cause, ERROR_NOT_FOUND))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

static gboolean await_own(Drain *drain, const json_t *move, GError **error)
{
    g_autoptr(json_t) ended = NULL;
    if (!await_move(drain, move, &ended, error))
        return FALSE;
    if (format_if_moved(ended))
        return TRUE;

    MigrationResult fate =
        ended ? MIGRATION_RESULT_STAYED
              : migration_op_await_cancelled(drain->client, move, drain->deadline_us, error);
    g_autofree char *reasons = drain_plan_reasons(ended);
    if (fate == MIGRATION_RESULT_STAYED) {
        format(move, "failed: ", ended ? reasons : "its operation was deleted");
        drain->failures++;
    } else if (fate != MIGRATION_RESULT_UNKNOWN) {
        format(move, migration_op_describe_result(fate), NULL);
    }
    return fate != MIGRATION_RESULT_UNKNOWN;
}

static gboolean is_settled(const json_t *object, gpointer data, GError **error G_GNUC_UNUSED)
{
    json_t **before = data;
    if (!json_text_is(object, "status.phase", "Migrating") && !drain_plan_is_incoming(object))
        return TRUE;
    await_explain(object, *before);
    json_decref(*before);
    *before = json_incref((json_t *)object);
    return FALSE;
}

static gboolean await_settled(const Drain *drain, const DrainItem *item, GError **error)
{
    g_autoptr(json_t) before = NULL;
    return item->action != DRAIN_AWAIT_SETTLED ||
           await_object(drain->client, item->migration ? item->migration : item->vm, is_settled,
                        &before, drain->deadline_us, error);
}

static gboolean await_leaving(const Drain *drain, const DrainItem *item, GError **error)
{
    g_autoptr(json_t) ended = NULL;
    if (item->action == DRAIN_AWAIT_OUTGOING && !await_move(drain, item->move, &ended, error))
        return FALSE;
    format_if_moved(ended);
    return TRUE;
}

/* A machine that was only waited for, and is still here afterwards, is in the next plan. */
static gboolean carry_out(Drain *drain, const GPtrArray *plan, GError **error)
{
    interrupt_catch();
    for (guint i = 0; i < plan->len && !interrupt_is_pending(); i++)
        if (!begin(drain, plan->pdata[i], error))
            return FALSE;
    /* Those that were asked for earlier have their turn first. */
    for (guint i = 0; i < plan->len; i++)
        if (!await_leaving(drain, plan->pdata[i], error))
            return FALSE;
    for (; json_array_size(drain->moves); json_array_remove(drain->moves, 0))
        if (!await_own(drain, json_array_get(drain->moves, 0), error))
            return FALSE;
    for (guint i = 0; i < plan->len; i++)
        if (!await_settled(drain, plan->pdata[i], error))
            return FALSE;
    return TRUE;
}

/* It plans again until nothing is new, so that no machine that could move is stopped. */
static gboolean move_all(Drain *drain, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) plan = drain_plan(drain->client, drain->to, drain->done, error);
        if (!plan)
            return FALSE;
        if (interrupt_is_pending())
            return fail(error, ERROR_FAILED, "interrupted");
        if (!plan->len)
            return TRUE;
        if (!carry_out(drain, plan, error))
            return FALSE;
    }
}

static void cancel_own(const Drain *drain)
{
    say("Cancelling. Another Ctrl-C leaves without waiting for the outcome.");
    g_autoptr(json_t) cancelled = json_array();
    /* The last first, so that none gets the turn that an earlier one gives up. */
    for (size_t i = json_array_size(drain->moves); i-- > 0;) {
        g_autoptr(GError) error = NULL;
        if (migration_op_cancel(drain->client, json_array_get(drain->moves, i), &error))
            json_array_insert(cancelled, 0, json_array_get(drain->moves, i));
        else
            say_failure(error);
    }
    size_t i;
    json_t *move;
    json_array_foreach (cancelled, i, move) {
        g_autoptr(GError) error = NULL;
        MigrationResult fate =
            migration_op_await_cancelled(drain->client, move, drain->deadline_us, &error);
        if (fate == MIGRATION_RESULT_UNKNOWN)
            say_failure(error);
        else
            format(move, migration_op_describe_result(fate), NULL);
    }
}

static int give_up(const Drain *drain, const GError *error)
{
    gboolean has_moves = json_array_size(drain->moves) > 0;
    if (has_moves && interrupt_take()) {
        cancel_own(drain);
    } else {
        say_failure(error);
        if (has_moves)
            say("The migrations are not cancelled. See: dvpnode get vmop -A");
    }
    say("The host stays cordoned. To undo that: dvpnode uncordon");
    return EXIT_FAILURE;
}

static int empty_host(Drain *drain)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) host = host_cordon(drain->client, &error);
    if (!host)
        return say_failure(error);
    print_line("host/%s cordoned", object_name(host));
    if (!move_all(drain, &error))
        return give_up(drain, error);
    if (drain->failures) {
        say("error: host/%s is not drained: %d %s failed%s", object_name(host), drain->failures,
            drain->failures == 1 ? "migration" : "migrations",
            stop ? ", so no machine was stopped" : "");
        return EXIT_FAILURE;
    }

    int running = drain_stop(drain->client, stop, drain->deadline_us, &error);
    if (running < 0)
        return give_up(drain, error);
    if (running)
        say("error: host/%s is not drained: %d %s left running%s", object_name(host), running,
            running == 1 ? "machine is" : "machines are",
            stop ? "" : "; --stop stops those that may not move");
    else
        print_line("host/%s drained", object_name(host));
    return running ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* With a misspelt name no machine could move, and --stop would stop them all. */
static gboolean check_peer(Client *client, const char *name, GError **error)
{
    g_autofree char *path = kind_path(&kinds[KIND_PEER], NULL, NULL, name);
    g_autoptr(json_t) peer = client_get(client, path, error);
    if (error_is(*error, ERROR_NOT_FOUND)) {
        g_clear_error(error);
        return fail(error, ERROR_NOT_FOUND, "%s is not a peer. See: dvpnode peer list", name);
    }
    if (json_is_true(json_at(peer, "spec.fenced")))
        return fail(error, ERROR_INVALID, "peer/%s is fenced, and takes no machine", name);
    return peer != NULL;
}

static int run_drain(const Options *options)
{
    gint64 deadline_us = 0;
    if (!options_deadline(options, NO_TIME_LIMIT, &deadline_us))
        return EXIT_USAGE;
    if (options->kubeconfig && (options->to || options->dry_run))
        return say_usage("--kubeconfig does not go with --to or --dry-run, as the scheduler then "
                         "chooses by reserving room");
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
    g_autoptr(json_t) moves = json_array();
    if (!options->dry_run)
        return empty_host(&(Drain){ client, cluster, options->to, deadline_us, done, moves });
    g_autoptr(GPtrArray) plan = drain_plan(client, options->to, done, &error);
    if (!plan)
        return say_failure(error);
    drain_plan_print(plan, stop);
    return EXIT_SUCCESS;
}

const Command drain_command = {
    .name = "drain",
    .summary = "Cordon this host, and move its machines to its peers.\n"
               "Those that may not move, for their GPUs or their policy, stay and are listed.\n"
               "--stop stops them until `dvpnode uncordon`, but only if no migration failed.\n"
               "With --kubeconfig, the cluster's scheduler chooses where its instances go.\n"
               "It succeeds if no migration failed and no machine is left running.\n"
               "It waits with no time limit. Ctrl-C cancels its migrations; --timeout does not.",
    .examples = "  dvpnode drain --dry-run\n"
                "  dvpnode drain --to host-b --stop\n",
    .flags = "to kubeconfig dry-run timeout socket",
    .own_flags = own_flags,
    .run = run_drain,
};
