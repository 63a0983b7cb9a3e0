#pragma once

#include "client/endpoint.h"

typedef struct {
    Endpoint *cluster, *agent;
    int heartbeat_s;
    gboolean may_lead;
} JoinSettings;

/* Runs the host's bridge, and the leader while it holds the Lease, until SIGTERM or SIGINT. At
 * that, and at SIGUSR1, it logs how much it has asked of the cluster. */
void join_run(const JoinSettings *settings);
