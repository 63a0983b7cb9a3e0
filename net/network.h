/* Manages the agent's NAT network in libvirt. The network's DHCP server answers only for addresses
 * that the agent has reserved. */
#pragma once

#include "base/libvirt.h"
#include "net/subnet.h"

/* libvirt changes a file in this directory whenever it grants a lease. */
#define NETWORK_LEASE_DIR "/var/lib/libvirt/dnsmasq"

typedef struct {
    const char *name;
    const char *uuid;      /* A network with this name but another UUID is not the agent's. */
    _Atomic Subnet subnet; /* The main thread sets it, and workers read it. */
} Network;

#define NETWORK_OVERLAP_TIP                                                                        \
    "Set a free [network] subnet in the agent's configuration, stop any running VMs, and "         \
    "restart the agent."
#define NETWORK_CHANGE_TIP "Stop the VMs, and restart the agent."

typedef struct {
    Subnet configured, last_known; /* Either may be unknown. */
    /* No VM can start during the call, so a network without guests may be stopped or changed. */
    gboolean is_exclusive;
    gboolean has_users; /* Objects use its addresses, so only `configured` may change the subnet. */
    gboolean should_start; /* Start the network if it is inactive. */
} NetworkRequest;

typedef struct {
    Subnet subnet; /* The subnet to allocate addresses from. Unknown if there is none. */
    gboolean active;
    gboolean overlaps;
    const char *tip; /* Advice for the user after a failure. */
} NetworkOutcome;

/* Chooses the subnet and, if requested, starts the network unless that subnet overlaps anything on
 * the host. Never disconnects a guest. Fills in `outcome` on failure too. */
gboolean network_reconcile(virConnect *connection, const Network *network,
                           const NetworkRequest *request, NetworkOutcome *outcome, GError **error);

/* Reserves `address` for `mac`, taking it from any other MAC. Starts the network if needed, and
 * fails if it would overlap anything on the host. */
gboolean network_reserve(virConnect *connection, const Network *network, const char *mac,
                         const char *address, GError **error);

/* Returns the PID of the network's dnsmasq, 0 if none was started, or -1 if it has died. */
pid_t network_find_dnsmasq(const char *name);

/* Returns a table from each MAC to a gint64: when its lease was last granted, in Unix time. */
GHashTable *network_leases(virConnect *connection, const Network *network, GError **error);
