#include "agent/host/hypervisor.h"

#include "agent/host/gpu_pool.h"
#include "agent/host/nat.h"
#include "agent/runtime/enqueue.h"
#include "vm/accelerator.h"

enum {
    /* No VM can be managed during an outage, so the reconnect delay stays short. */
    MAX_COUNTED_FAILURES = 2,
};

typedef struct {
    const Config *config;
    const Driver *driver;
    const Network *network;
    ConnectionListener *listener;
    Subscription *subscription; /* In: the dead subscription. Out: the new one. */
    const char *kvm_blocker;
    GuestSupport *support;
    GHashTable *leases;
    NatCheck *nat_check;
} HypervisorJobData;

static void job_data_free(gpointer data)
{
    HypervisorJobData *job_data = data;
    if (job_data->subscription)
        job_data->driver->abandon_subscription(job_data->subscription);
    g_clear_pointer(&job_data->leases, g_hash_table_unref);
    g_clear_pointer(&job_data->support, guest_support_free);
    nat_check_free(job_data->nat_check);
    g_free(job_data);
}

static HypervisorJobData *job_data_new(Hypervisor *hypervisor)
{
    const Runtime *runtime = hypervisor->host->runtime;
    HypervisorJobData *job_data = g_new(HypervisorJobData, 1);
    *job_data = (HypervisorJobData){ runtime->config, runtime->driver, &hypervisor->network,
                                     &hypervisor->listener };
    return job_data;
}

static gboolean read_leases(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    HypervisorJobData *job_data = data;
    g_autoptr(virConnect) connection = driver_open(job_data->driver, error);
    job_data->leases =
        connection ? job_data->driver->read_leases(connection, job_data->network, error) : NULL;
    return job_data->leases != NULL;
}

static void on_leases_changed(gpointer data);

static void on_leases_read(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Hypervisor *hypervisor = owner;
    HypervisorJobData *job_data = job->data;
    g_autoptr(GList) macs = job_data->leases ? g_hash_table_get_keys(job_data->leases) : NULL;
    for (GList *mac = macs; mac; mac = mac->next) {
        gint64 *granted_s = g_hash_table_lookup(job_data->leases, mac->data);
        if (*granted_s != hypervisor_lease_time_s(hypervisor, mac->data))
            hypervisor->events->lease_changed(hypervisor->host, mac->data);
    }
    if (job_data->leases) {
        g_hash_table_unref(hypervisor->leases);
        hypervisor->leases = g_steal_pointer(&job_data->leases);
    }
    hypervisor->reading_leases = FALSE;
    if (hypervisor->leases_changed)
        on_leases_changed(hypervisor);
}

static void on_leases_changed(gpointer data)
{
    static const JobType read_leases_job = { POOL_LIBVIRT, read_leases, job_data_free };
    Hypervisor *hypervisor = data;
    hypervisor->leases_changed = hypervisor->reading_leases;
    if (hypervisor->reading_leases)
        return;
    hypervisor->reading_leases = TRUE;
    workers_submit(hypervisor->host->runtime->workers,
                   job_new(&read_leases_job, job_data_new(hypervisor), on_leases_read, hypervisor));
}

static void on_definition_changed(const char *domain_name, gpointer data)
{
    Hypervisor *hypervisor = data;
    hypervisor->events->definition_changed(hypervisor->host, domain_name);
}

static void watch_files(Hypervisor *hypervisor)
{
    const Driver *driver = hypervisor->host->runtime->driver;
    if (!hypervisor->file_monitors)
        hypervisor->file_monitors = driver->watch_files(&hypervisor->file_listener);
    on_leases_changed(hypervisor);
}

static gboolean choose_accelerator(HypervisorJobData *job_data, virConnect *connection,
                                   GError **error)
{
    job_data->kvm_blocker = config_kvm_blocker(job_data->config);
    if (!job_data->kvm_blocker && job_data->config->accelerator == ACCELERATOR_AUTO) {
        job_data->support = job_data->driver->read_guest_support(connection, TRUE, NULL);
        if (job_data->support)
            return TRUE;
        job_data->kvm_blocker = "libvirt finds no QEMU that can use KVM";
    }
    job_data->support =
        job_data->driver->read_guest_support(connection, !job_data->kvm_blocker, error);
    return job_data->support != NULL;
}

static gboolean run_connect(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    HypervisorJobData *job_data = data;
    const Driver *driver = job_data->driver;
    if (job_data->subscription)
        driver->unsubscribe(g_steal_pointer(&job_data->subscription));
    g_autoptr(virConnect) connection = driver_open(driver, error);
    if (!connection || !choose_accelerator(job_data, connection, error))
        return FALSE;
    nat_check_run(job_data->nat_check, connection);
    job_data->subscription = driver->subscribe(driver->uri, job_data->listener, error);
    return job_data->subscription != NULL;
}

static void on_closed(gpointer data)
{
    Hypervisor *hypervisor = data;
    /* A restart of libvirtd takes less than this delay, so it need not show in any status. */
    if (hypervisor->subscription)
        timer_set(hypervisor->reconnection, g_get_monotonic_time() + G_USEC_PER_SEC);
}

static void record_outage(Hypervisor *hypervisor, const GError *error)
{
    Backoff *outage = &hypervisor->outage;
    if (g_strcmp0(outage->cause, error->message) != 0) {
        g_warning("%s", error->message);
        hypervisor->events->connection_changed(hypervisor->host);
    }
    backoff_fail_capped(outage, error->message, MAX_COUNTED_FAILURES);
    timer_set(hypervisor->reconnection, outage->until_us);
}

static void on_connected(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Hypervisor *hypervisor = owner;
    HypervisorJobData *job_data = job->data;
    nat_check_finish(hypervisor->nat, job_data->nat_check);
    if (job->error) {
        record_outage(hypervisor, job->error);
        return;
    }
    g_message("connected to libvirt at %s", job_data->driver->uri);
    if (job_data->kvm_blocker && !hypervisor->support)
        g_warning("%s: %s", TCG_WARNING, job_data->kvm_blocker);

    backoff_reset(&hypervisor->outage);
    g_clear_pointer(&hypervisor->support, guest_support_free);
    hypervisor->support = g_steal_pointer(&job_data->support);
    hypervisor->subscription = g_steal_pointer(&job_data->subscription);
    hypervisor->kvm_blocker = job_data->kvm_blocker;
    if (!job_data->driver->is_subscribed(hypervisor->subscription))
        on_closed(hypervisor);
    watch_files(hypervisor);
    enqueue_kind(hypervisor->host->runtime, KIND_VM_CLASS);
    gpu_pool_notice_domains(hypervisor->host->gpus);
    hypervisor->events->connection_changed(hypervisor->host);
}

static void reconnect(gpointer data)
{
    static const JobType connect_job = { POOL_LIBVIRT, run_connect, job_data_free };
    Hypervisor *hypervisor = data;
    HypervisorJobData *job_data = job_data_new(hypervisor);
    job_data->subscription = g_steal_pointer(&hypervisor->subscription);
    job_data->nat_check = nat_check_new(hypervisor->nat);
    workers_submit(hypervisor->host->runtime->workers,
                   job_new(&connect_job, job_data, on_connected, hypervisor));
}

static void on_domain_changed(const char *uuid, DomainEvents events, gpointer data)
{
    Hypervisor *hypervisor = data;
    hypervisor->events->domain_changed(hypervisor->host, uuid, events);
}

Hypervisor *hypervisor_new(HostState *host, const HypervisorListener *events)
{
    const Config *config = host->runtime->config;
    Hypervisor *hypervisor = g_new(Hypervisor, 1);
    *hypervisor = (Hypervisor){
        .host = host,
        .events = events,
        .network = { config->network_name, store_id(host->runtime->store) },
        .kvm_blocker = config_kvm_blocker(config),
        .listener = { on_domain_changed, on_closed, hypervisor },
        .file_listener = { on_leases_changed, on_definition_changed, hypervisor },
        .reconnection = timer_new(reconnect, hypervisor),
        .leases = g_hash_table_new(g_str_hash, g_str_equal),
    };
    hypervisor->nat = nat_new(host->runtime, &hypervisor->network);
    timer_set(hypervisor->reconnection, 0);
    return hypervisor;
}

void hypervisor_free(Hypervisor *hypervisor)
{
    if (hypervisor->subscription)
        hypervisor->host->runtime->driver->abandon_subscription(hypervisor->subscription);
    g_clear_pointer(&hypervisor->file_monitors, g_ptr_array_unref);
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
