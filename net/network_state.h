#pragma once

#include "base/libvirt.h"
#include "net/routes.h"

/* One of libvirt's networks as it is, and what it must keep clear of. */
typedef struct {
    gboolean defined, active, autostarts;
    gboolean has_guests; /* Something is plugged into its bridge. */
    char uuid[VIR_UUID_STRING_BUFLEN];
    char *bridge;
    Subnet subnet;
    GPtrArray *used; /* The UsedRanges of the host, and of every other network, active or not. */
} NetworkState;

/* A read-only connection will do. */
gboolean network_state_read(virConnect *connection, const char *name, NetworkState *state,
                            GError **error);
void network_state_clear(NetworkState *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NetworkState, network_state_clear)

/* Fails if the network would have to change to a subnet that overlaps the host's. It needs no
 * libvirtd, and so misses networks that are not active. */
gboolean network_state_check_configured(const char *name, Subnet configured, GError **error);

/* Why the network cannot change to the subnet that the configuration asks for, or NULL. */
char *network_state_change_blocker(const NetworkState *state, Subnet configured);
