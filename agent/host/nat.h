/* Tracks the NAT network's subnet, and keeps it from overlapping the host's other addresses.
 *
 * libvirt's network is the authority on the subnet. The Host's status.network.subnet records it in
 * case that network is lost. The subnet is changed only while nat_subnet reports it as unknown,
 * because then no address is assigned and no VM starts. */
#pragma once

#include "agent/host/host_state.h"
#include "agent/runtime/blocker.h"
#include "net/network.h"

typedef struct Nat Nat;

Nat *nat_new(Runtime *runtime, Network *network);
void nat_free(Nat *nat);

/* Returns the subnet in use. It is unknown until libvirt has answered, while no subnet is
 * available, and on a host that uses a bridge. */
Subnet nat_subnet(const HostState *host);

/* Like nat_subnet, but falls back to the configured subnet, and then to the recorded one. */
Subnet nat_expected_subnet(const HostState *host);

/* Describes why the subnet is unknown. VMs and addresses are enqueued once it is known. */
Blocker *nat_blocker(const HostState *host);

/* Sets the Host's `network` and NetworkReady. On a failure, sets the summary and returns FALSE. */
gboolean nat_report_host(const HostState *host, Host *object);

/* A check of the network that runs on each new connection to libvirt, before any VM can start.
 * nat_check_new returns NULL if none is needed, and the other functions accept NULL. Only
 * nat_check_run runs on a worker. */
typedef struct NatCheck NatCheck;
NatCheck *nat_check_new(Nat *nat);
void nat_check_run(NatCheck *check, virConnect *connection);
void nat_check_finish(Nat *nat, const NatCheck *check);
void nat_check_free(gpointer data);
