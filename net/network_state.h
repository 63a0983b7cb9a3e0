/* Reads the current state of a libvirt network, and the address ranges that it must not overlap. */
#pragma once

#include "base/libvirt.h"
#include "net/routes.h"

typedef struct {
    gboolean defined, active, autostarts;
    gboolean has_guests; /* Its bridge has at least one port. */
    char uuid[VIR_UUID_STRING_BUFLEN];
    char *bridge;
    Subnet subnet;
    GPtrArray *used; /* The UsedRanges of the host, and of every other network, active or not. */
} NetworkState;

/* A read-only connection is sufficient. */
gboolean network_state_read(virConnect *connection, const char *name, NetworkState *state,
                            GError **error);
void network_state_clear(NetworkState *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NetworkState, network_state_clear)

/* Fails if the network would have to change to a subnet that overlaps the host's addresses or
 * routes. Works without libvirtd, and so misses inactive networks. */
gboolean network_state_check_configured(const char *name, Subnet configured, GError **error);

/* Returns why the network cannot change to the configured subnet, or NULL. */
char *network_state_change_blocker(const NetworkState *state, Subnet configured);
