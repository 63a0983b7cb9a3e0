#include "vm/connection.h"

#include "base/error.h"
#include "vm/xml.h"

enum {
    KEEPALIVE_INTERVAL_S = 30,
    KEEPALIVE_COUNT = 3,
};

struct Subscription {
    virConnect *connection;
    int lifecycle_id;
    int agent_id;
};

/* libvirt would print each error, even those that the caller expects. */
static void ignore_error(void *data G_GNUC_UNUSED, virError *error G_GNUC_UNUSED)
{
}

void connection_setup(void)
{
    xmlInitParser();
    virInitialize();
    virSetErrorFunc(NULL, ignore_error);
    virEventRegisterDefaultImpl();
}

gboolean fail_libvirt(GError **error, const char *action)
{
    return fail(error, ERROR_FAILED, "cannot %s: %s", action, virGetLastErrorMessage());
}

static virConnect *check_opened(virConnect *connection, const char *uri, GError **error)
{
    if (!connection)
        fail(error, ERROR_UNREACHABLE, "cannot connect to libvirt at %s: %s", uri,
             virGetLastErrorMessage());
    return connection;
}

virConnect *connection_open(const char *uri, GError **error)
{
    return check_opened(virConnectOpen(uri), uri, error);
}

virConnect *connection_open_to_read(const char *uri, GError **error)
{
    return check_opened(virConnectOpenReadOnly(uri), uri, error);
}

char *connection_machine_type(virConnect *connection, gboolean kvm, GError **error)
{
    g_autoptr(xmlDoc) capabilities = xml_parse_and_free(virConnectGetDomainCapabilities(
        connection, NULL, "x86_64", "q35", kvm ? "kvm" : "qemu", 0));
    char *machine_type = capabilities ? xml_query(capabilities, "/*/machine") : NULL;
    if (!machine_type)
        fail_libvirt(error, kvm ? "find a QEMU with KVM and q35" : "find a QEMU with q35");
    return machine_type;
}

static void on_domain_event(virConnect *connection G_GNUC_UNUSED, virDomain *domain, int event,
                            int detail, void *data)
{
    ConnectionListener *listener = data;
    char uuid[VIR_UUID_STRING_BUFLEN];
    gboolean killed =
        event == VIR_DOMAIN_EVENT_SHUTDOWN && detail == VIR_DOMAIN_EVENT_SHUTDOWN_HOST;
    if (virDomainGetUUIDString(domain, uuid) == 0)
        listener->domain_changed(uuid, killed, listener->data);
}

static gboolean report_closed(gpointer data)
{
    ConnectionListener *listener = data;
    listener->closed(listener->data);
    return G_SOURCE_REMOVE;
}

/* libvirt calls this from any thread, with the connection locked. */
static void on_close(virConnect *connection G_GNUC_UNUSED, int reason G_GNUC_UNUSED, void *listener)
{
    g_idle_add(report_closed, listener);
}

static int listen_to(virConnect *connection, int event, ConnectionListener *listener)
{
    return virConnectDomainEventRegisterAny(
        connection, NULL, event, VIR_DOMAIN_EVENT_CALLBACK((void (*)(void))on_domain_event),
        listener, NULL);
}

Subscription *subscription_open(const char *uri, ConnectionListener *listener, GError **error)
{
    virConnect *connection = connection_open(uri, error);
    if (!connection)
        return NULL;

    Subscription *subscription = g_new(Subscription, 1);
    *subscription = (Subscription){
        connection,
        listen_to(connection, VIR_DOMAIN_EVENT_ID_LIFECYCLE, listener),
        listen_to(connection, VIR_DOMAIN_EVENT_ID_AGENT_LIFECYCLE, listener),
    };
    if (subscription->lifecycle_id >= 0 && subscription->agent_id >= 0 &&
        virConnectSetKeepAlive(connection, KEEPALIVE_INTERVAL_S, KEEPALIVE_COUNT) >= 0 &&
        virConnectRegisterCloseCallback(connection, on_close, listener, NULL) == 0)
        return subscription;
    fail_libvirt(error, "listen to libvirt's events");
    subscription_close(subscription);
    return NULL;
}

gboolean subscription_is_alive(const Subscription *subscription)
{
    return virConnectIsAlive(subscription->connection) == 1;
}

void subscription_close(Subscription *subscription)
{
    virConnectUnregisterCloseCallback(subscription->connection, on_close);
    virConnectDomainEventDeregisterAny(subscription->connection, subscription->lifecycle_id);
    virConnectDomainEventDeregisterAny(subscription->connection, subscription->agent_id);
    virConnectClose(subscription->connection);
    g_free(subscription);
}

void subscription_abandon(Subscription *subscription)
{
    g_free(subscription);
}
