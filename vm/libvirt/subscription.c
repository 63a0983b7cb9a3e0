#include "vm/libvirt/subscription.h"

enum {
    KEEPALIVE_INTERVAL_S = 30,
    KEEPALIVE_COUNT = 3,
    EVENT_KINDS = 6,
};

struct Subscription {
    virConnect *connection;
    int callback_ids[EVENT_KINDS];
};

static void report(virDomain *domain, DomainEvents events, ConnectionListener *listener)
{
    char uuid[VIR_UUID_STRING_BUFLEN];
    if (virDomainGetUUIDString(domain, uuid) == 0)
        listener->domain_changed(uuid, events, listener->data);
}

static void on_lifecycle(virConnect *connection G_GNUC_UNUSED, virDomain *domain, int event,
                         int detail, void *listener)
{
    DomainEvents events = DOMAIN_EVENT_NONE;
    if (event == VIR_DOMAIN_EVENT_SHUTDOWN)
        events = detail == VIR_DOMAIN_EVENT_SHUTDOWN_HOST ? DOMAIN_EVENT_KILLED
                                                          : DOMAIN_EVENT_GUEST_SHUTDOWN;
    if (event == VIR_DOMAIN_EVENT_STOPPED && detail == VIR_DOMAIN_EVENT_STOPPED_DESTROYED)
        events = DOMAIN_EVENT_DESTROYED;
    report(domain, events, listener);
}

static void on_agent(virConnect *connection G_GNUC_UNUSED, virDomain *domain, int state,
                     int reason G_GNUC_UNUSED, void *listener)
{
    gboolean is_up = state == VIR_CONNECT_DOMAIN_EVENT_AGENT_LIFECYCLE_STATE_CONNECTED;
    report(domain, is_up ? DOMAIN_EVENT_GUEST_AGENT_CONNECTED : DOMAIN_EVENT_NONE, listener);
}

static void on_watchdog(virConnect *connection G_GNUC_UNUSED, virDomain *domain,
                        int action G_GNUC_UNUSED, void *listener)
{
    report(domain, DOMAIN_EVENT_WATCHDOG, listener);
}

static void on_device(virConnect *connection G_GNUC_UNUSED, virDomain *domain,
                      const char *alias G_GNUC_UNUSED, void *listener)
{
    report(domain, DOMAIN_EVENT_NONE, listener);
}

static void on_tuning(virConnect *connection G_GNUC_UNUSED, virDomain *domain,
                      virTypedParameter *values G_GNUC_UNUSED, int count G_GNUC_UNUSED,
                      void *listener)
{
    report(domain, DOMAIN_EVENT_NONE, listener);
}

static const struct {
    int id;
    void (*handler)(void);
} events[EVENT_KINDS] = {
    { VIR_DOMAIN_EVENT_ID_LIFECYCLE, (void (*)(void))on_lifecycle },
    { VIR_DOMAIN_EVENT_ID_AGENT_LIFECYCLE, (void (*)(void))on_agent },
    { VIR_DOMAIN_EVENT_ID_WATCHDOG, (void (*)(void))on_watchdog },
    { VIR_DOMAIN_EVENT_ID_DEVICE_ADDED, (void (*)(void))on_device },
    { VIR_DOMAIN_EVENT_ID_DEVICE_REMOVED, (void (*)(void))on_device },
    { VIR_DOMAIN_EVENT_ID_TUNABLE, (void (*)(void))on_tuning },
};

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

Subscription *subscription_open(const char *uri, ConnectionListener *listener, GError **error)
{
    virConnect *connection = connection_open(uri, error);
    if (!connection)
        return NULL;

    Subscription *subscription = g_new(Subscription, 1);
    subscription->connection = connection;
    gboolean listening = TRUE;
    for (size_t i = 0; i < EVENT_KINDS; i++) {
        subscription->callback_ids[i] = virConnectDomainEventRegisterAny(
            connection, NULL, events[i].id, VIR_DOMAIN_EVENT_CALLBACK(events[i].handler), listener,
            NULL);
        listening &= subscription->callback_ids[i] >= 0;
    }
    if (listening &&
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
    for (size_t i = 0; i < EVENT_KINDS; i++)
        virConnectDomainEventDeregisterAny(subscription->connection, subscription->callback_ids[i]);
    virConnectClose(subscription->connection);
    g_free(subscription);
}

void subscription_abandon(Subscription *subscription)
{
    g_free(subscription);
}
