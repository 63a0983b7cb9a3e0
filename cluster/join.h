/* The main loop of `dvpnode cluster join`, which runs the host's node controller and takes part in
 * leader election. */
#pragma once

#include "client/endpoint.h"

typedef struct {
    Endpoint *cluster, *agent;
    int heartbeat_s;
    gboolean may_lead;
} JoinSettings;

/* Runs the node controller, and the leader while this host holds the Lease, until SIGTERM or
 * SIGINT. Those signals and SIGUSR1 log the number of requests made to the cluster. */
void join_run(const JoinSettings *settings);
