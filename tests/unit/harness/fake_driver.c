/* The fake libvirt's side of each call that the agent makes. */
#include "base/error.h"
#include "base/lock.h"
#include "disks/disk.h"
#include "tests/unit/harness/fake_state.h"

/* Connections. */

static virConnect *open_connection(const char *uri, GError **error)
{
    if (fake.is_down) {
        fail(error, ERROR_UNREACHABLE, "cannot connect to libvirt at %s", uri);
        return NULL;
    }
    virConnectRef(fake.connection);
    return fake.connection;
}

static void drop_per_thread(void)
{
}

static Subscription *subscribe(const char *uri G_GNUC_UNUSED, ConnectionListener *listener,
                               GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    fake.subscriber = listener;
    return (Subscription *)listener;
}

static gboolean is_subscribed(const Subscription *subscription)
{
    return subscription == (Subscription *)fake.subscriber;
}

static void unsubscribe(Subscription *subscription G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    fake.subscriber = NULL;
}

static void stop_watching(gpointer listener G_GNUC_UNUSED)
{
    fake.file_listener = NULL;
}

static GPtrArray *watch_files(FileListener *listener)
{
    GPtrArray *monitors = g_ptr_array_new_with_free_func(stop_watching);
    g_ptr_array_add(monitors, listener);
    fake.file_listener = listener;
    return monitors;
}

static GuestSupport *read_guest_support(virConnect *connection G_GNUC_UNUSED,
                                        gboolean kvm G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    GuestSupport support = { g_strdup("pc-q35-7.2"), g_strsplit("kvm64 Nehalem", " ", -1),
                             g_strsplit("kvm64 Nehalem EPYC", " ", -1),
                             g_strsplit("aes avx", " ", -1) };
    return g_memdup2(&support, sizeof support);
}

static GPtrArray *list_hostdevs(virConnect *connection G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return g_ptr_array_new();
}

/* Domains. */

static FakeDomain *find_running(const char *uuid, GError **error)
{
    FakeDomain *domain = fake_find(uuid);
    if (domain && domain->state != DOMAIN_OFF)
        return domain;
    fail(error, ERROR_FAILED, "the domain has stopped");
    return NULL;
}

static void read_running(const FakeDomain *domain, DomainInfo *info)
{
    g_autofree gpointer *serials = g_hash_table_get_keys_as_array(domain->disks, NULL);
    info->kvm = TRUE;
    info->io_error = domain->io_error;
    info->guest_agent_connected = domain->has_booted;
    info->settings_digest = g_strdup(domain->settings_digest);
    info->disk_serials = g_strdupv((GStrv)serials);
    info->memory_kib = domain->memory_kib;
    info->live = typed_dup(&(LiveDomain){ .vcpus = domain->vcpus,
                                          .cpu_shares = domain->cpu_shares,
                                          .memory_kib = domain->memory_kib,
                                          .devices = g_hash_table_size(domain->disks) });
}

static gboolean read_info(virConnect *connection G_GNUC_UNUSED, const char *uuid,
                          const DomainQuery *query, DomainInfo *info, GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    const FakeDomain *domain = fake_find(uuid);
    info->state = domain ? domain->state : DOMAIN_OFF;
    if (info->state == DOMAIN_OFF) {
        info->shutoff_reason = domain ? domain->shutoff_reason : SHUTOFF_UNKNOWN;
        info->log_tail = g_strconcat("the log of ", query->name, NULL);
    } else {
        read_running(domain, info);
    }
    if (domain && domain->is_defined) {
        info->definition = g_strdup_printf("%s-%u", domain->settings_digest, domain->edits);
        info->libvirt_version = LIBVIR_VERSION_NUMBER;
    }
    return TRUE;
}

static gboolean add_disks(FakeDomain *domain, const MachinePlan *plan, GError **error)
{
    for (guint i = 0; i < plan->disks->len; i++) {
        const PlanDisk *disk = &g_array_index(plan->disks, PlanDisk, i);
        if (!g_file_test(disk->path, G_FILE_TEST_EXISTS))
            return fail(error, ERROR_FAILED, "cannot open %s", disk->path);
        g_hash_table_insert(domain->disks, plan_disk_serial(disk->uid),
                            disk->read_only ? NULL : g_strdup(disk->path));
    }
    return TRUE;
}

static void set_size(FakeDomain *domain, const MachinePlan *plan)
{
    domain->vcpus = plan->cores;
    domain->cpu_shares = plan->cpu_shares;
    domain->memory_kib = plan->memory_kib;
}

static FakeDomain *define(const MachinePlan *plan)
{
    FakeDomain *domain = g_hash_table_lookup(fake.domains, plan->uuid);
    if (!domain) {
        domain = g_new0(FakeDomain, 1);
        domain->uuid = g_strdup(plan->uuid);
        domain->name = g_strdup(strchr(plan->name, '_') + 1);
        domain->disks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(fake.domains, domain->uuid, domain);
    }
    domain->is_defined = TRUE;
    domain->edits = 0;
    g_free(domain->settings_digest);
    domain->settings_digest = g_strdup(plan->settings_digest);
    g_free(domain->mac);
    domain->mac = g_strdup(g_array_index(plan->nics, PlanNic, 0).mac);
    set_size(domain, plan);
    g_hash_table_remove_all(domain->disks);
    return domain;
}

static gboolean is_active(const char *uuid)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    return find_running(uuid, NULL) != NULL;
}

static gboolean start(virConnect *connection, const MachinePlan *plan, DomainPrepare prepare,
                      gpointer data, GError **error)
{
    if (is_active(plan->uuid))
        return TRUE;
    if (!prepare(connection, data, error))
        return FALSE;
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    FakeDomain *domain = define(plan);
    if (fake_faults.start_error)
        return fail(error, ERROR_FAILED, "cannot start the domain: %s", fake_faults.start_error);
    if (!add_disks(domain, plan, error))
        return FALSE;
    fake_power_on(domain, !fake_faults.boots || fake_faults.boots(plan));
    return TRUE;
}

static gboolean press_power_button(virConnect *connection G_GNUC_UNUSED, const char *uuid,
                                   GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    FakeDomain *domain = find_running(uuid, NULL);
    if (!domain)
        return TRUE;
    domain->button_presses++;
    if (domain->has_booted && !domain->powers_off_at_us && !fake_faults.ignores_power_button)
        domain->powers_off_at_us = g_get_monotonic_time() + SHUTDOWN_S * G_TIME_SPAN_SECOND;
    timer_set(fake.timer, 0);
    return TRUE;
}

static gboolean destroy(virConnect *connection G_GNUC_UNUSED, const char *uuid,
                        GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    FakeDomain *domain = find_running(uuid, NULL);
    if (domain)
        fake_power_off(domain, SHUTOFF_DESTROYED, DOMAIN_EVENT_DESTROYED);
    return TRUE;
}

static gboolean resume(virConnect *connection G_GNUC_UNUSED, const char *uuid,
                       GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    FakeDomain *domain = find_running(uuid, NULL);
    if (domain && domain->state == DOMAIN_PAUSED)
        fake_set_state(domain, fake_faults.is_disk_full ? DOMAIN_PAUSED : DOMAIN_RUNNING,
                       fake_faults.is_disk_full);
    return TRUE;
}

static gboolean undefine(virConnect *connection G_GNUC_UNUSED, const char *uuid, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    FakeDomain *domain = fake_find(uuid);
    if (!domain)
        return TRUE;
    if (domain->state != DOMAIN_OFF)
        return fail(error, ERROR_FAILED, "someone has started the domain");
    domain->is_defined = FALSE;
    fake_send_event(domain, DOMAIN_EVENT_NONE);
    return TRUE;
}

static gboolean plug_disks(virConnect *connection G_GNUC_UNUSED, const MachinePlan *plan,
                           GError **error)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    FakeDomain *domain = find_running(plan->uuid, error);
    if (!domain || !add_disks(domain, plan, error))
        return FALSE;
    fake_check_nothing_is_shared(domain);
    fake_send_event(domain, DOMAIN_EVENT_NONE);
    return TRUE;
}

static gboolean resize(virConnect *connection, const MachinePlan *plan, GError **error)
{
    if (fake_faults.resize_error)
        return fail(error, ERROR_FAILED, "%s", fake_faults.resize_error);
    if (!plug_disks(connection, plan, error))
        return FALSE;
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    FakeDomain *domain = fake_find(plan->uuid);
    /* The real driver never removes a vCPU or memory. */
    g_assert_cmpuint(plan->cores, >=, domain->vcpus);
    g_assert_cmpint(plan->memory_kib, >=, domain->memory_kib);
    set_size(domain, plan);
    return TRUE;
}

static void online_memory(virConnect *connection G_GNUC_UNUSED, const char *uuid G_GNUC_UNUSED)
{
}

static gboolean chown_disk(virConnect *connection G_GNUC_UNUSED, const PlanDisk *disk G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean grow_disk(virConnect *connection G_GNUC_UNUSED, const char *uuid, const char *path,
                          gint64 size_bytes, GError **error)
{
    Disk disk = { .path = (char *)path,
                  .size_bytes = size_bytes,
                  .format = g_str_has_suffix(path, ".qcow2") ? "qcow2" : "raw" };
    return is_active(uuid) ? disk_grow(&disk, error)
                           : fail(error, ERROR_FAILED, "the domain has stopped");
}

/* The NAT network. */

static gboolean reconcile_network(virConnect *connection G_GNUC_UNUSED,
                                  const Network *network G_GNUC_UNUSED,
                                  const NetworkRequest *request G_GNUC_UNUSED,
                                  NetworkOutcome *outcome, GError **error)
{
    outcome->active = TRUE;
    return subnet_parse("192.0.2.0/24", &outcome->subnet, error);
}

static gboolean reserve_address(virConnect *connection G_GNUC_UNUSED,
                                const Network *network G_GNUC_UNUSED, const char *mac,
                                const char *address, GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    g_hash_table_insert(fake.reservations, g_strdup(mac), g_strdup(address));
    return TRUE;
}

static gboolean release_address(const Network *network G_GNUC_UNUSED, const char *mac,
                                const char *address G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    if (mac)
        g_hash_table_remove(fake.reservations, mac);
    return TRUE;
}

static GHashTable *read_leases(virConnect *connection G_GNUC_UNUSED,
                               const Network *network G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    GHashTable *copy = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, fake.leases);
    for (gpointer mac, granted_s; g_hash_table_iter_next(&iter, &mac, &granted_s);)
        g_hash_table_insert(copy, g_strdup(mac), g_memdup2(granted_s, sizeof(gint64)));
    return copy;
}

const Driver fake_driver = {
    .uri = TEST_URI,
    .open = open_connection,
    .open_per_thread = open_connection,
    .drop_per_thread = drop_per_thread,
    .subscribe = subscribe,
    .is_subscribed = is_subscribed,
    .unsubscribe = unsubscribe,
    .abandon_subscription = unsubscribe,
    .watch_files = watch_files,
    .read_guest_support = read_guest_support,
    .list_hostdevs = list_hostdevs,
    .read_info = read_info,
    .start = start,
    .press_power_button = press_power_button,
    .destroy = destroy,
    .resume = resume,
    .undefine = undefine,
    .resize = resize,
    .online_memory = online_memory,
    .chown_disk = chown_disk,
    .plug_disks = plug_disks,
    .grow_disk = grow_disk,
    .reconcile_network = reconcile_network,
    .reserve_address = reserve_address,
    .release_address = release_address,
    .read_leases = read_leases,
};
