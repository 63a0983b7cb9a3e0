#pragma once

#include "base/libvirt.h"
#include "net/subnet.h"

/* libvirt changes a file in this folder whenever it grants a lease. */
#define NETWORK_LEASE_DIR "/var/lib/libvirt/dnsmasq"

/* The agent's NAT network. It answers DHCP only for addresses that the agent has reserved. */
typedef struct {
    const char *name;
    const char *uuid;      /* The mark: a network of this name with another UUID is not ours. */
    _Atomic Subnet subnet; /* The main thread sets it, and workers read it. */
} Network;

#define NETWORK_OVERLAP_TIP                                                                        \
    "Set a free [network] subnet in the agent's configuration, stop any running machines, and "    \
    "restart the agent."
#define NETWORK_CHANGE_TIP "Stop the machines, and restart the agent."

typedef struct {
    Subnet configured, kept; /* Either may be unknown. */
    /* No machine can start meanwhile, so a network without guests may be stopped or changed. */
    gboolean is_exclusive;
    gboolean has_users; /* Objects have addresses of it, so only the configuration may change it. */
    gboolean starts;
} NetworkRequest;

typedef struct {
    Subnet subnet; /* The one to give addresses from. Unknown if there is none. */
    gboolean active;
    gboolean overlaps;
    const char *tip; /* For a failure. */
} NetworkOutcome;

/* Settles the network's subnet, and starts the network unless that overlaps anything on the host.
 * It never cuts a guest off. `outcome` is filled in after a failure too. */
gboolean network_reconcile(virConnect *connection, const Network *network,
                           const NetworkRequest *request, NetworkOutcome *outcome, GError **error);

/* Starts the network after the same check, and takes the address from any other MAC that had it. */
gboolean network_reserve(virConnect *connection, const Network *network, const char *mac,
                         const char *address, GError **error);

/* The id of its DHCP server, 0 if libvirt has started none, or -1 if that has died. */
pid_t network_find_dnsmasq(const char *name);

/* Maps each MAC to a gint64: when its lease was last granted, in seconds since the epoch. */
GHashTable *network_leases(virConnect *connection, const Network *network, GError **error);
