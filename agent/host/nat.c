#include "agent/host/nat.h"

#include "agent/host/hypervisor.h"
#include "agent/host/placement.h"
#include "agent/runtime/enqueue.h"
#include "api/status.h"
#include "net/routes.h"

#define CONDITION "NetworkReady"

enum {
    /* Routes change in bursts. */
    ROUTE_DELAY_MS = 1000,
};

struct Nat {
    Runtime *runtime;
    Network *network;
    Subnet kept; /* The last known subnet. */
    gboolean active;
    Backoff failure; /* Its cause is set while the last check has failed. */
    const char *tip;
    RouteMonitor *monitor;
    Timer *timer;
    gboolean is_checking, needs_recheck;
};

struct NatCheck {
    const Driver *driver;
    const Network *network;
    NetworkRequest request;
    gboolean has_run;
    NetworkOutcome outcome;
    GError *error;
};

static gboolean has_users(const Nat *nat)
{
    const Store *store = nat->runtime->store;
    return store_next_key(store, KIND_VM, NULL) || store_next_key(store, KIND_VM_ADDRESS, NULL);
}

static NatCheck *begin_check(Nat *nat, gboolean starts)
{
    const Config *config = nat->runtime->config;
    nat->needs_recheck = nat->is_checking;
    if (config->bridge || nat->is_checking)
        return NULL;
    nat->is_checking = TRUE;
    NatCheck *check = g_new0(NatCheck, 1);
    check->driver = nat->runtime->driver;
    check->network = nat->network;
    check->request = (NetworkRequest){
        .configured = config->subnet,
        .last_known = nat->kept,
        .is_exclusive = !subnet_is_known(nat->network->subnet),
        .has_users = has_users(nat),
        .should_start = starts,
    };
    return check;
}

NatCheck *nat_check_new(Nat *nat)
{
    return begin_check(nat, TRUE);
}

void nat_check_run(NatCheck *check, virConnect *connection)
{
    if (!check)
        return;
    check->has_run = TRUE;
    check->driver->reconcile_network(connection, check->network, &check->request, &check->outcome,
                                     &check->error);
}

void nat_check_free(gpointer data)
{
    NatCheck *check = data;
    if (check)
        g_clear_error(&check->error);
    g_free(check);
}

static void record_result(Nat *nat, const NatCheck *check)
{
    const char *cause = check->error ? check->error->message : NULL;
    if (cause && g_strcmp0(cause, nat->failure.cause) != 0)
        g_warning("%s. %s", cause, check->outcome.tip);
    if (cause) {
        backoff_fail(&nat->failure, cause);
        timer_set_no_later(nat->timer, nat->failure.until_us);
    } else {
        backoff_reset(&nat->failure);
    }
    nat->tip = check->outcome.tip;
    nat->active = check->outcome.active;
}

static void set_subnet(Nat *nat, Subnet subnet)
{
    nat->network->subnet = subnet;
    if (!subnet_is_known(subnet) || subnet_equal(subnet, nat->kept))
        return;
    g_autofree char *text = subnet_format(subnet);
    g_message("the NAT network has the subnet %s", text);
    nat->kept = subnet;
}

void nat_check_finish(Nat *nat, const NatCheck *check)
{
    if (!check)
        return;
    nat->is_checking = FALSE;
    if (nat->needs_recheck)
        timer_set(nat->timer, 0);
    /* libvirt was unreachable. The next connection runs its own check. */
    if (!check->has_run)
        return;

    Subnet before = nat->network->subnet;
    record_result(nat, check);
    if (subnet_is_known(check->outcome.subnet))
        set_subnet(nat, check->outcome.subnet);
    if (check->outcome.overlaps && !check->request.is_exclusive && !has_users(nat)) {
        set_subnet(nat, (Subnet){ 0 });
        timer_set(nat->timer, 0);
    }
    enqueue_kind(nat->runtime, KIND_HOST);
    if (subnet_is_known(before) && subnet_equal(before, nat->network->subnet))
        return;
    enqueue_kind(nat->runtime, KIND_VM_ADDRESS);
    enqueue_kind(nat->runtime, KIND_VM);
}

static gboolean run_check(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    NatCheck *check = data;
    g_autoptr(virConnect) connection = driver_open(check->driver, error);
    if (connection)
        nat_check_run(check, connection);
    return connection != NULL;
}

static void on_checked(Job *finished, gpointer nat)
{
    g_autoptr(Job) job = finished;
    nat_check_finish(nat, job->data);
}

static void check_again(gpointer data)
{
    static const JobType check_job = { POOL_LIBVIRT, run_check, nat_check_free };
    Nat *nat = data;
    /* A network that an administrator has stopped stays down until a VM needs it. */
    gboolean starts = nat->failure.cause || !subnet_is_known(nat->network->subnet);
    NatCheck *check = begin_check(nat, starts);
    if (check)
        workers_submit(nat->runtime->workers, job_new(&check_job, check, on_checked, nat));
}

static void on_routes_changed(gpointer data)
{
    Nat *nat = data;
    timer_set_no_later(nat->timer,
                       g_get_monotonic_time() + ROUTE_DELAY_MS * G_TIME_SPAN_MILLISECOND);
}

Nat *nat_new(Runtime *runtime, Network *network)
{
    Nat *nat = g_new(Nat, 1);
    *nat = (Nat){ runtime, network, .timer = timer_new(check_again, nat) };
    const char *recorded = OR_EMPTY(store_host(runtime->store))->status.network.subnet;
    if (recorded && !subnet_parse(recorded, &nat->kept, NULL))
        nat->kept = (Subnet){ 0 };

    g_autoptr(GError) error = NULL;
    if (!runtime->config->bridge)
        nat->monitor = route_monitor_new(on_routes_changed, nat, &error);
    if (error)
        g_warning("%s", error->message);
    return nat;
}

void nat_free(Nat *nat)
{
    g_clear_pointer(&nat->monitor, route_monitor_free);
    timer_free(nat->timer);
    backoff_reset(&nat->failure);
    g_free(nat);
}

Subnet nat_subnet(const HostState *host)
{
    if (!host->hypervisor)
        return (Subnet){ 0 };
    return host->hypervisor->network.subnet;
}

Subnet nat_expected_subnet(const HostState *host)
{
    if (!host->hypervisor || subnet_is_known(nat_subnet(host)))
        return nat_subnet(host);
    return subnet_is_known(host->runtime->config->subnet) ? host->runtime->config->subnet
                                                          : host->hypervisor->nat->kept;
}

Blocker *nat_blocker(const HostState *host)
{
    const Nat *nat = host->hypervisor->nat;
    return blocker_new(REASON_NETWORK_NOT_READY, nat->tip, "%s",
                       nat->failure.cause ? nat->failure.cause
                                          : "libvirt has yet to report the NAT network's subnet");
}

gboolean nat_report_host(const HostState *host, Host *object)
{
    const Nat *nat = host->hypervisor->nat;
    g_autofree char *subnet = subnet_is_known(nat->kept) ? subnet_format(nat->kept) : NULL;
    if (host->runtime->config->bridge) {
        condition_remove(object, CONDITION);
        typed_clear(&object->status.network);
        return TRUE;
    }
    if (!subnet_is_known(nat_subnet(host)) && !nat->failure.cause)
        return TRUE;

    typed_set(&object->status.network,
              &(HostNetwork){ .subnet = subnet, .active = nat->active, .has_active = TRUE });
    condition_set(object, CONDITION, !nat->failure.cause,
                  nat->failure.cause ? reason_name(REASON_NETWORK_NOT_READY) : CONDITION,
                  nat->failure.cause);
    if (nat->failure.cause)
        status_report(object, REASON_NETWORK_NOT_READY, nat->tip, "%s", nat->failure.cause);
    return !nat->failure.cause;
}
