#pragma once

#include "vm/connection.h"
#include "vm/subnet.h"

/* libvirt changes a file in this folder whenever it grants a lease. */
#define NETWORK_LEASE_FOLDER "/var/lib/libvirt/dnsmasq"

/* The agent's NAT network. It answers DHCP only for addresses that the agent has reserved. */
typedef struct {
    const char *name;
    const char *uuid; /* The mark: a network of this name with another UUID is not ours. */
    Subnet subnet;
} Network;

/* Defines and starts the network if that is needed. */
gboolean network_ensure(virConnect *connection, const Network *network, GError **error);

/* Starts the network too, and takes the address from any other MAC that had it. */
gboolean network_reserve(virConnect *connection, const Network *network, const char *mac,
                         const char *address, GError **error);

/* The id of its DHCP server, 0 if libvirt has started none, or -1 if that has died. */
pid_t network_find_dnsmasq(const char *name);

/* Maps each MAC to a gint64: when its lease was last granted, in seconds since the epoch. */
GHashTable *network_leases(virConnect *connection, const Network *network, GError **error);
