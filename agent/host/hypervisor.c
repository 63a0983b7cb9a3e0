#include "agent/host/hypervisor.h"

#include "agent/host/gpu_pool.h"
#include "agent/host/nat.h"
#include "agent/runtime/enqueue.h"
#include "vm/accelerator.h"

enum {
    /* No machine is looked after during an outage, so the delay stays short. */
    MAX_COUNTED_FAILURES = 2,
};

typedef struct {
    const Config *config;
    const Network *network;
    ConnectionListener *listener;
    Subscription *subscription; /* The dead one going in, and the new one coming out. */
    const char *kvm_blocker;
    GuestSupport *support;
    GHashTable *leases;
    NatCheck *nat_check;
} Errand;

static void errand_free(gpointer data)
{
    Errand *errand = data;
    g_clear_pointer(&errand->subscription, subscription_abandon);
    g_clear_pointer(&errand->leases, g_hash_table_unref);
    g_clear_pointer(&errand->support, guest_support_free);
    nat_check_free(errand->nat_check);
    g_free(errand);
}

static Errand *errand_new(Hypervisor *hypervisor)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){ hypervisor->agent->config, &hypervisor->network, &hypervisor->listener };
    return errand;
}

static gboolean read_leases(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Errand *errand = data;
    g_autoptr(virConnect) connection = connection_open(errand->config->libvirt_uri, error);
    errand->leases = connection ? network_leases(connection, errand->network, error) : NULL;
    return errand->leases != NULL;
}

static void on_leases_changed(Hypervisor *hypervisor);

static void on_leases_read(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Hypervisor *hypervisor = owner;
    Errand *errand = job->data;
    g_autoptr(GList) macs = errand->leases ? g_hash_table_get_keys(errand->leases) : NULL;
    for (GList *mac = macs; mac; mac = mac->next) {
        gint64 *granted_s = g_hash_table_lookup(errand->leases, mac->data);
        if (*granted_s != hypervisor_lease_time_s(hypervisor, mac->data))
            hypervisor->events->lease_changed(hypervisor->agent, mac->data);
    }
    if (errand->leases) {
        g_hash_table_unref(hypervisor->leases);
        hypervisor->leases = g_steal_pointer(&errand->leases);
    }
    hypervisor->reading_leases = FALSE;
    if (hypervisor->leases_changed)
        on_leases_changed(hypervisor);
}

static void on_leases_changed(Hypervisor *hypervisor)
{
    static const JobType reading = { POOL_LIBVIRT, read_leases, errand_free };
    hypervisor->leases_changed = hypervisor->reading_leases;
    if (hypervisor->reading_leases)
        return;
    hypervisor->reading_leases = TRUE;
    workers_submit(hypervisor->agent->workers,
                   job_new(&reading, errand_new(hypervisor), on_leases_read, hypervisor));
}

static void watch_leases(Hypervisor *hypervisor)
{
    if (!hypervisor->lease_monitor) {
        g_autoptr(GFile) dir = g_file_new_for_path(NETWORK_LEASE_DIR);
        g_autoptr(GError) error = NULL;
        hypervisor->lease_monitor = g_file_monitor_directory(dir, 0, NULL, &error);
        if (error)
            g_warning("no machine can become Ready: cannot watch the leases: %s", error->message);
        else
            g_signal_connect_swapped(hypervisor->lease_monitor, "changed",
                                     G_CALLBACK(on_leases_changed), hypervisor);
    }
    on_leases_changed(hypervisor);
}

static void on_definition_changed(Hypervisor *hypervisor, GFile *file)
{
    g_autofree char *name = g_file_get_basename(file);
    if (!g_str_has_suffix(name, ".xml"))
        return;
    *strrchr(name, '.') = '\0';
    hypervisor->events->definition_changed(hypervisor->agent, name);
}

/* libvirt has no event for most edits, but it saves each to one of these folders. */
static void watch_definitions(Hypervisor *hypervisor)
{
    static const char *const paths[] = { "/etc/libvirt/qemu", "/run/libvirt/qemu" };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        GFileMonitor **monitor = &hypervisor->definition_monitors[i];
        g_autoptr(GFile) dir = g_file_new_for_path(paths[i]);
        if (!*monitor && (*monitor = g_file_monitor_directory(dir, 0, NULL, NULL)))
            g_signal_connect_swapped(*monitor, "changed", G_CALLBACK(on_definition_changed),
                                     hypervisor);
    }
}

static gboolean choose_accelerator(Errand *errand, virConnect *connection, GError **error)
{
    errand->kvm_blocker = config_kvm_blocker(errand->config);
    if (!errand->kvm_blocker && errand->config->accelerator == ACCELERATOR_AUTO) {
        errand->support = guest_support_read(connection, TRUE, NULL);
        if (errand->support)
            return TRUE;
        errand->kvm_blocker = "libvirt finds no QEMU that can use KVM";
    }
    errand->support = guest_support_read(connection, !errand->kvm_blocker, error);
    return errand->support != NULL;
}

static gboolean connect_anew(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Errand *errand = data;
    g_clear_pointer(&errand->subscription, subscription_close);
    g_autoptr(virConnect) connection = connection_open(errand->config->libvirt_uri, error);
    if (!connection || !choose_accelerator(errand, connection, error))
        return FALSE;
    nat_check_run(errand->nat_check, connection);
    errand->subscription = subscription_open(errand->config->libvirt_uri, errand->listener, error);
    return errand->subscription != NULL;
}

static void on_closed(gpointer data)
{
    Hypervisor *hypervisor = data;
    /* A restart of libvirtd takes less than this, and need not show in any status. */
    if (hypervisor->subscription)
        timer_set(hypervisor->reconnection, g_get_monotonic_time() + G_USEC_PER_SEC);
}

static void note_outage(Hypervisor *hypervisor, const GError *error)
{
    Backoff *outage = &hypervisor->outage;
    if (g_strcmp0(outage->cause, error->message) != 0) {
        g_warning("%s", error->message);
        hypervisor->events->connection_changed(hypervisor->agent);
    }
    backoff_fail_capped(outage, error->message, MAX_COUNTED_FAILURES);
    timer_set(hypervisor->reconnection, outage->until_us);
}

static void on_connected(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Hypervisor *hypervisor = owner;
    Errand *errand = job->data;
    nat_check_finish(hypervisor->nat, errand->nat_check);
    if (job->error) {
        note_outage(hypervisor, job->error);
        return;
    }
    g_message("connected to libvirt at %s", errand->config->libvirt_uri);
    if (errand->kvm_blocker && !hypervisor->support)
        g_warning("%s: %s", TCG_WARNING, errand->kvm_blocker);

    backoff_reset(&hypervisor->outage);
    g_clear_pointer(&hypervisor->support, guest_support_free);
    hypervisor->support = g_steal_pointer(&errand->support);
    hypervisor->subscription = g_steal_pointer(&errand->subscription);
    hypervisor->kvm_blocker = errand->kvm_blocker;
    if (!subscription_is_alive(hypervisor->subscription))
        on_closed(hypervisor);
    watch_leases(hypervisor);
    watch_definitions(hypervisor);
    enqueue_kind(hypervisor->agent, KIND_VM_CLASS);
    gpu_pool_notice_domains(hypervisor->agent->gpus);
    hypervisor->events->connection_changed(hypervisor->agent);
}

static void reconnect(gpointer data)
{
    static const JobType connecting = { POOL_LIBVIRT, connect_anew, errand_free };
    Hypervisor *hypervisor = data;
    Errand *errand = errand_new(hypervisor);
    errand->subscription = g_steal_pointer(&hypervisor->subscription);
    errand->nat_check = nat_check_new(hypervisor->nat);
    workers_submit(hypervisor->agent->workers,
                   job_new(&connecting, errand, on_connected, hypervisor));
}

static void on_domain_changed(const char *uuid, DomainEvents events, gpointer data)
{
    Hypervisor *hypervisor = data;
    hypervisor->events->domain_changed(hypervisor->agent, uuid, events);
}

Hypervisor *hypervisor_new(Agent *agent, const HypervisorListener *events)
{
    const Config *config = agent->config;
    Hypervisor *hypervisor = g_new(Hypervisor, 1);
    *hypervisor = (Hypervisor){
        .agent = agent,
        .events = events,
        .network = { config->network_name, store_id(agent->store) },
        .kvm_blocker = config_kvm_blocker(config),
        .listener = { on_domain_changed, on_closed, hypervisor },
        .reconnection = timer_new(reconnect, hypervisor),
        .leases = g_hash_table_new(g_str_hash, g_str_equal),
    };
    hypervisor->nat = nat_new(agent, &hypervisor->network);
    connection_setup();
    timer_set(hypervisor->reconnection, 0);
    return hypervisor;
}

void hypervisor_free(Hypervisor *hypervisor)
{
    g_clear_pointer(&hypervisor->subscription, subscription_abandon);
    g_clear_object(&hypervisor->lease_monitor);
    for (size_t i = 0; i < G_N_ELEMENTS(hypervisor->definition_monitors); i++)
        g_clear_object(&hypervisor->definition_monitors[i]);
    nat_free(hypervisor->nat);
    timer_free(hypervisor->reconnection);
    backoff_reset(&hypervisor->outage);
    g_hash_table_unref(hypervisor->leases);
    g_clear_pointer(&hypervisor->support, guest_support_free);
    g_free(hypervisor);
}

gint64 hypervisor_lease_time_s(const Hypervisor *hypervisor, const char *mac)
{
    const gint64 *granted_s = g_hash_table_lookup(hypervisor->leases, mac);
    return granted_s ? *granted_s : 0;
}

void hypervisor_warn_of_emulation(const Hypervisor *hypervisor, Problems *problems)
{
    if (hypervisor->kvm_blocker)
        problems_add(problems, SEVERITY_WARNING, "host", "%s: %s", TCG_WARNING,
                     hypervisor->kvm_blocker);
}
