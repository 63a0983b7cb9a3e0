#include "base/clock.h"
#include "base/lock.h"
#include "tests/unit/harness/fake_state.h"

typedef struct {
    char *uuid;
    DomainEvents events;
} PendingEvent;

FakeFaults fake_faults;
FakeState fake;

/* Domains and their guests. */

static void domain_free(gpointer data)
{
    FakeDomain *domain = data;
    g_free(domain->uuid);
    g_free(domain->name);
    g_free(domain->settings_digest);
    g_free(domain->mac);
    g_hash_table_unref(domain->disks);
    g_free(domain);
}

FakeDomain *fake_find(const char *uuid)
{
    FakeDomain *domain = g_hash_table_lookup(fake.domains, uuid);
    return domain && (domain->is_defined || domain->state != DOMAIN_OFF) ? domain : NULL;
}

void fake_send_event(const FakeDomain *domain, DomainEvents events)
{
    PendingEvent event = { g_strdup(domain->uuid), events };
    g_queue_push_tail(&fake.events, g_memdup2(&event, sizeof event));
    timer_set(fake.timer, 0);
}

void fake_check_nothing_is_shared(const FakeDomain *domain)
{
    const char *address = g_hash_table_lookup(fake.reservations, domain->mac);
    g_autoptr(GList) paths = g_hash_table_get_values(domain->disks);
    g_autoptr(GList) others = g_hash_table_get_values(fake.domains);
    for (GList *each = others; each; each = each->next) {
        const FakeDomain *other = each->data;
        if (other == domain || other->state == DOMAIN_OFF)
            continue;
        g_assert_cmpstr(domain->name, !=, other->name);
        g_assert_cmpstr(domain->mac, !=, other->mac);
        g_assert_cmpstr(address, !=, g_hash_table_lookup(fake.reservations, other->mac));
        g_autoptr(GList) other_paths = g_hash_table_get_values(other->disks);
        for (GList *path = paths; path; path = path->next)
            if (path->data && g_list_find_custom(other_paths, path->data, (GCompareFunc)g_strcmp0))
                g_error("%s and %s both write to %s", domain->name, other->name,
                        (char *)path->data);
    }
}

void fake_power_on(FakeDomain *domain, gboolean boots)
{
    g_assert_cmpint(domain->state, ==, DOMAIN_OFF);
    fake_check_nothing_is_shared(domain);
    domain->state = DOMAIN_RUNNING;
    domain->starts++;
    domain->boots_at_us = boots ? g_get_monotonic_time() + BOOT_S * G_TIME_SPAN_SECOND : 0;
    fake_send_event(domain, DOMAIN_EVENT_NONE);
}

void fake_power_off(FakeDomain *domain, ShutoffReason reason, DomainEvents events)
{
    g_assert_cmpint(domain->state, !=, DOMAIN_OFF);
    domain->state = DOMAIN_OFF;
    domain->shutoff_reason = reason;
    domain->has_booted = domain->io_error = FALSE;
    domain->boots_at_us = domain->powers_off_at_us = 0;
    fake_send_event(domain, events);
}

void fake_set_state(FakeDomain *domain, DomainState state, gboolean io_error)
{
    g_assert_cmpint(domain->state, !=, DOMAIN_OFF);
    domain->state = state;
    domain->io_error = io_error;
    fake_send_event(domain, DOMAIN_EVENT_NONE);
}

static void finish_boot(FakeDomain *domain)
{
    gint64 now_s = clock_now_s();
    domain->has_booted = TRUE;
    domain->boots_at_us = 0;
    g_hash_table_insert(fake.leases, g_strdup(domain->mac), g_memdup2(&now_s, sizeof now_s));
    fake.leases_changed = TRUE;
    fake_send_event(domain, DOMAIN_EVENT_GUEST_AGENT_CONNECTED);
}

/* Returns the time of the guest's next step, or 0. */
static gint64 run_guest(FakeDomain *domain)
{
    gint64 now_us = g_get_monotonic_time();
    if (domain->state != DOMAIN_RUNNING)
        return 0;
    if (domain->boots_at_us && domain->boots_at_us <= now_us)
        finish_boot(domain);
    if (domain->powers_off_at_us && domain->powers_off_at_us <= now_us)
        fake_power_off(domain, SHUTOFF_SHUTDOWN, DOMAIN_EVENT_GUEST_SHUTDOWN);
    return MAX(domain->boots_at_us, domain->powers_off_at_us);
}

static void deliver_events(void)
{
    for (PendingEvent *event; (event = g_queue_pop_head(&fake.events)); g_free(event)) {
        if (fake.subscriber)
            fake.subscriber->domain_changed(event->uuid, event->events, fake.subscriber->data);
        g_free(event->uuid);
    }
    if (fake.leases_changed && fake.file_listener)
        fake.file_listener->leases_changed(fake.file_listener->data);
    fake.leases_changed = FALSE;
}

static void on_timer(gpointer data G_GNUC_UNUSED)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    g_autoptr(GList) domains = g_hash_table_get_values(fake.domains);
    for (GList *each = domains; each; each = each->next) {
        gint64 next_us = run_guest(each->data);
        if (next_us)
            timer_set_no_later(fake.timer, next_us);
    }
    deliver_events();
}

/* What a test does. */

void fake_libvirt_start(void)
{
    fake_faults = (FakeFaults){ 0 };
    fake = (FakeState){
        .connection = virConnectOpen(TEST_URI),
        .domains = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, domain_free),
        .reservations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .leases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .timer = timer_new(on_timer, NULL),
    };
    g_assert_nonnull(fake.connection);
}

void fake_libvirt_stop(void)
{
    deliver_events();
    timer_free(fake.timer);
    g_hash_table_unref(fake.leases);
    g_hash_table_unref(fake.reservations);
    g_hash_table_unref(fake.domains);
    g_assert_cmpint(virConnectClose(fake.connection), ==, 0);
}

static void forget_shutoff_reasons(void)
{
    g_autoptr(GList) domains = g_hash_table_get_values(fake.domains);
    for (GList *each = domains; each; each = each->next)
        ((FakeDomain *)each->data)->shutoff_reason = SHUTOFF_UNKNOWN;
}

void fake_libvirt_set_down(gboolean is_down)
{
    ConnectionListener *subscriber = g_steal_pointer(&fake.subscriber);
    fake.is_down = is_down;
    forget_shutoff_reasons();
    if (subscriber)
        subscriber->closed(subscriber->data);
}

void fake_libvirt_lose_power(void)
{
    g_assert_null(fake.subscriber);
    g_autoptr(GPtrArray) domains = fake_domains();
    for (guint i = 0; i < domains->len; i++)
        if (((FakeDomain *)domains->pdata[i])->state != DOMAIN_OFF)
            fake_power_off(domains->pdata[i], SHUTOFF_UNKNOWN, DOMAIN_EVENT_NONE);
    forget_shutoff_reasons();
    deliver_events();
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp((*(FakeDomain *const *)a)->name, (*(FakeDomain *const *)b)->name);
}

GPtrArray *fake_domains(void)
{
    LOCK_TO_END_OF_BLOCK(&fake.lock);
    GPtrArray *domains = g_ptr_array_new();
    g_autoptr(GList) uuids = g_hash_table_get_keys(fake.domains);
    for (GList *uuid = uuids; uuid; uuid = uuid->next)
        if (fake_find(uuid->data))
            g_ptr_array_add(domains, fake_find(uuid->data));
    g_ptr_array_sort(domains, compare_names);
    return domains;
}

FakeDomain *fake_domain(const char *name)
{
    g_autoptr(GPtrArray) domains = fake_domains();
    for (guint i = 0; i < domains->len; i++)
        if (g_str_equal(((FakeDomain *)domains->pdata[i])->name, name))
            return domains->pdata[i];
    return NULL;
}

void fake_domain_suffer(const char *name, FakeIncident incident)
{
    FakeDomain *domain = fake_domain(name);
    g_assert_nonnull(domain);
    switch (incident) {
    case GUEST_POWERS_OFF:
        fake_power_off(domain, SHUTOFF_SHUTDOWN, DOMAIN_EVENT_GUEST_SHUTDOWN);
        break;
    case GUEST_PANICS:
        fake_set_state(domain, DOMAIN_PANICKED, FALSE);
        break;
    case GUEST_FILLS_DISK:
        fake_faults.is_disk_full = TRUE;
        fake_set_state(domain, DOMAIN_PAUSED, TRUE);
        break;
    case GUEST_WATCHDOG_FIRES:
        fake_send_event(domain, DOMAIN_EVENT_WATCHDOG);
        break;
    case QEMU_GETS_SIGTERM:
        fake_power_off(domain, SHUTOFF_SHUTDOWN, DOMAIN_EVENT_KILLED);
        break;
    case QEMU_GETS_SIGKILL:
        fake_power_off(domain, SHUTOFF_UNKNOWN, DOMAIN_EVENT_NONE);
        break;
    case VIRSH_START:
        fake_power_on(domain, TRUE);
        break;
    case VIRSH_DESTROY:
        fake_power_off(domain, SHUTOFF_DESTROYED, DOMAIN_EVENT_DESTROYED);
        break;
    case VIRSH_SUSPEND:
        fake_set_state(domain, DOMAIN_PAUSED, FALSE);
        break;
    case VIRSH_RESUME:
        fake_set_state(domain, DOMAIN_RUNNING, FALSE);
        break;
    case VIRSH_UNDEFINE:
        domain->is_defined = FALSE;
        fake_send_event(domain, DOMAIN_EVENT_NONE);
        break;
    case VIRSH_EDIT:
        domain->edits++;
        if (fake.file_listener) {
            g_autofree char *full_name = g_strconcat(DEFAULT_NAMESPACE "_", name, NULL);
            fake.file_listener->definition_changed(full_name, fake.file_listener->data);
        }
        break;
    }
}
