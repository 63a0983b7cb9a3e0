/* The agent's persistent connection to libvirt. It reports changes of domains and DHCP leases to a
 * listener, and reconnects when the connection is lost. */
#pragma once

#include "agent/host/driver.h"
#include "agent/host/nat.h"
#include "api/problems.h"

/* Called on the main thread. */
typedef struct {
    void (*domain_changed)(HostState *host, const char *uuid, DomainEvents events);
    void (*definition_changed)(HostState *host, const char *domain_name);
    void (*lease_changed)(HostState *host, const char *mac);
    /* The connection was established or has failed, so any domain may have changed. */
    void (*connection_changed)(HostState *host);
} HypervisorListener;

struct Hypervisor {
    HostState *host;
    const HypervisorListener *events;
    Network network;
    Nat *nat;
    GuestSupport *support;   /* NULL until libvirt has answered once. */
    const char *kvm_blocker; /* NULL if guests get KVM. */
    Backoff outage;          /* Its cause is set while libvirt cannot be reached. */

    ConnectionListener listener;
    Subscription *subscription;
    Timer *reconnection;
    FileListener file_listener;
    GPtrArray *file_monitors;
    GHashTable *leases;
    gboolean reading_leases;
    gboolean leases_changed;
};

Hypervisor *hypervisor_new(HostState *host, const HypervisorListener *events);
void hypervisor_free(Hypervisor *hypervisor);

/* Returns the time when the NAT network last granted a lease to this MAC, or 0. */
gint64 hypervisor_lease_time_s(const Hypervisor *hypervisor, const char *mac);

void hypervisor_warn_of_emulation(const Hypervisor *hypervisor, Problems *problems);
