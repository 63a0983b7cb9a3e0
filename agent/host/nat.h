#pragma once

#include "agent/runtime/agent_state.h"
#include "net/network.h"

/* Keeps the NAT network clear of the host's other addresses, and knows which subnet it has.
 *
 * The subnet is that of libvirt's network. The Host's status.network.subnet records it for when
 * libvirt has none. It is changed only while it is unknown here, when no address is given out and
 * no machine starts. */

Nat *nat_new(Agent *agent, Network *network);
void nat_free(Nat *nat);

/* Unknown until libvirt has answered, while none can be had, and on a host with a bridge. */
Subnet nat_subnet(const Agent *agent);

/* The same, but while that is unknown, the configured or the recorded one if there is any. */
Subnet nat_expected_subnet(const Agent *agent);

/* For an object that cannot get an address while the subnet is unknown. It is woken later. */
void nat_report_wait(const Agent *agent, json_t *status);

/* Writes the Host's `network` and NetworkReady. Returns FALSE with the cause in the summary. */
gboolean nat_report_host(const Agent *agent, json_t *status);

/* A check that comes with each new connection to libvirt, before any machine can start. The first
 * returns NULL if none is needed, and the others take that. Only nat_check_run is for a worker. */
typedef struct NatCheck NatCheck;
NatCheck *nat_check_new(Nat *nat);
void nat_check_run(NatCheck *check, virConnect *connection);
void nat_check_finish(Nat *nat, const NatCheck *check);
void nat_check_free(gpointer data);
